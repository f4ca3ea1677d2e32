"""Makes the cuBLAS calls of product_cases.py, and works each out again in float64 on the CPU.

Prints a line "NAME: JSON" for each, with its status and, if that is 0, its errors.
"""

import ctypes
import json
from ctypes import byref, c_int, c_int64, c_size_t, c_void_p

import torch
from product_cases import SUPPORTED, UNSUPPORTED

# Each type's name, to PyTorch's type and to cudaDataType.
TYPES = {
    "fp32": (torch.float32, 0),
    "fp64": (torch.float64, 1),
    "fp16": (torch.float16, 2),
    "int8": (torch.int8, 3),
    "int32": (torch.int32, 10),
    "bf16": (torch.bfloat16, 14),
    "fp8": (torch.float8_e4m3fn, 28),
}
COMPUTE_TYPES = {"fp16": 64, "fp32": 68, "fp64": 70, "int32": 72, "tf32": 77}
DEFAULT_ALGORITHM, TF32_MATH = -1, 3
LAYOUT_ORDER, LAYOUT_BATCH_COUNT, LAYOUT_BATCH_STRIDE = 1, 5, 6
POINTER_MODE, TRANSA, TRANSB, EPILOGUE, BIAS_POINTER, A_SCALE, B_SCALE = 2, 3, 4, 7, 8, 17, 18
EPILOGUE_DEFAULT, EPILOGUE_BIAS, EPILOGUE_ACTIVATIONS = 1, 4, {None: 0, "relu": 2, "gelu": 32}
WORKSPACE_BYTES = 32 << 20
INPUT_SCALE = 0.5

# Names are looked up in the global scope, as for a program that links cuBLAS.
cublas = ctypes.CDLL(None)


def require(status):
    if status:
        raise RuntimeError(f"cuBLAS status {status}")


def pointer(tensor):
    return c_void_p(tensor.data_ptr())


def create(function, *arguments):
    handle = c_void_p()
    require(function(byref(handle), *arguments))
    return handle


def set_attribute(function, handle, attribute, value):
    require(function(handle, attribute, byref(value), c_size_t(ctypes.sizeof(value))))


class Matrix:
    """A batch of random rows x columns matrices on the GPU, padded with random values too."""

    def __init__(self, case, kind, rows, columns, transposed=False, scale=1.0):
        dtype, self.type = TYPES[kind]
        self.row_major, self.transposed = case.row_major, transposed
        self.rows, self.columns = (columns, rows) if transposed else (rows, columns)
        self.lines, self.length = self.rows, self.columns
        if not case.row_major:
            self.lines, self.length = self.columns, self.rows
        self.leading = self.length + case.padding
        self.stride = self.lines * self.leading
        values = torch.randn(case.batch, self.lines, self.leading)
        self.data = (values * (scale if dtype.is_floating_point else 8)).to(dtype).cuda()
        # Backwards, so that a checker cannot take the table for a stride.
        self.table = torch.tensor([item.data_ptr() for item in self.data][::-1]).cuda()

    def values(self):
        stored = self.data.cpu().double()[:, :, : self.length]
        return stored if self.row_major != self.transposed else stored.mT


class Product:
    def __init__(self, case):
        m, n, k = case.shape
        output = case.output or case.input
        self.case = case
        self.transposes = [int(letter == "T") for letter in case.transposes]
        self.a = Matrix(case, case.input, m, k, bool(self.transposes[0]), scale=k**-0.5)
        if "gemv" in case.function:
            # A vector with an increment is a matrix of one row with a leading dimension.
            self.b = Matrix(case, case.input, k, 1, transposed=True)
            self.c = Matrix(case, output, m, 1, transposed=True)
        else:
            self.b = Matrix(case, case.input, k, n, bool(self.transposes[1]))
            self.c = Matrix(case, output, m, n)
        self.d = self.c if case.in_place else Matrix(case, output, m, n)
        self.bias = torch.randn(m).to(TYPES[output][0]).cuda()
        self.input_scale = torch.tensor([INPUT_SCALE]).cuda()
        dtype, self.scalar_type = TYPES["fp32" if case.compute == "tf32" else case.compute]
        place = "cuda" if case.device_scalars else "cpu"
        self.alpha = torch.tensor([case.alpha]).to(dtype).to(place)
        self.beta = torch.tensor([case.beta]).to(dtype).to(place)

    def reference(self):
        case = self.case
        alpha = case.alpha * (INPUT_SCALE**2 if case.scales else 1)
        result = alpha * (self.a.values() @ self.b.values()) + case.beta * self.c.values()
        if case.bias:
            result += self.bias.cpu().double()[:, None]
        if case.activation == "gelu":
            return torch.nn.functional.gelu(result, approximate="tanh")
        return result.relu() if case.activation == "relu" else result


def gemm_operand(function, matrix):
    """The gemm functions differ in which of these they take for each matrix, not in the order."""
    strided = "Strided" in function
    arguments = [pointer(matrix.table if "Batched" in function and not strided else matrix.data)]
    if function.endswith("Ex"):
        arguments.append(matrix.type)
    arguments.append(matrix.leading)
    if strided:
        arguments.append(c_int64(matrix.stride))
    return arguments


def call_gemm(handle, product):
    case, function = product.case, product.case.function
    a, b, c = (gemm_operand(function, matrix) for matrix in (product.a, product.b, product.c))
    arguments = [*product.transposes, *case.shape, pointer(product.alpha), *a, *b]
    arguments += [pointer(product.beta), *c]
    if "Batched" in function:
        arguments.append(case.batch)
    if function.endswith("Ex"):
        arguments += [COMPUTE_TYPES[case.compute], DEFAULT_ALGORITHM]
    tf32_mode = case.compute == "tf32" and not function.endswith("Ex")
    require(cublas.cublasSetMathMode(handle, TF32_MATH if tf32_mode else 0))
    require(cublas.cublasSetPointerMode_v2(handle, int(case.device_scalars)))
    return getattr(cublas, function)(handle, *arguments)


def call_gemv(handle, product):
    function = product.case.function
    a, x, y = (gemm_operand(function, matrix) for matrix in (product.a, product.b, product.c))
    arguments = [product.transposes[0], product.a.rows, product.a.columns, pointer(product.alpha)]
    require(cublas.cublasSetMathMode(handle, 0))
    require(cublas.cublasSetPointerMode_v2(handle, int(product.case.device_scalars)))
    return getattr(cublas, function)(handle, *arguments, *a, *x, pointer(product.beta), *y)


def lt_operand(case, matrix):
    sizes = map(c_int64, (matrix.rows, matrix.columns, matrix.leading))
    layout = create(cublas.cublasLtMatrixLayoutCreate, matrix.type, *sizes)
    attributes = {LAYOUT_ORDER: c_int(case.row_major)}
    if case.batch > 1:
        attributes[LAYOUT_BATCH_COUNT] = c_int(case.batch)
        attributes[LAYOUT_BATCH_STRIDE] = c_int64(matrix.stride)
    for attribute, value in attributes.items():
        set_attribute(cublas.cublasLtMatrixLayoutSetAttribute, layout, attribute, value)
    return [pointer(matrix.data), layout]


def lt_description(product):
    case = product.case
    epilogue = EPILOGUE_ACTIVATIONS[case.activation] | (EPILOGUE_BIAS if case.bias else 0)
    attributes = {
        POINTER_MODE: c_int(case.device_scalars),
        TRANSA: c_int(product.transposes[0]),
        TRANSB: c_int(product.transposes[1]),
        EPILOGUE: c_int(epilogue or EPILOGUE_DEFAULT),
    }
    if case.bias:
        attributes[BIAS_POINTER] = pointer(product.bias)
    if case.scales:
        attributes[A_SCALE] = attributes[B_SCALE] = pointer(product.input_scale)
    compute = COMPUTE_TYPES[case.compute]
    description = create(cublas.cublasLtMatmulDescCreate, compute, product.scalar_type)
    for attribute, value in attributes.items():
        set_attribute(cublas.cublasLtMatmulDescSetAttribute, description, attribute, value)
    return description


def call_lt(handle, product):
    """A cuBLAS handle holds a cuBLASLt one. With no algorithm given, cuBLASLt chooses."""
    operands = (product.a, product.b, product.c, product.d)
    a, b, c, d = (lt_operand(product.case, matrix) for matrix in operands)
    workspace = torch.empty(WORKSPACE_BYTES, dtype=torch.uint8, device="cuda")
    arguments = [lt_description(product), pointer(product.alpha), *a, *b, pointer(product.beta)]
    arguments += [*c, *d, None, pointer(workspace), c_size_t(WORKSPACE_BYTES), None]
    return cublas.cublasLtMatmul(handle, *arguments)


def run(handle, case):
    product = Product(case)
    reference = product.reference()
    call = call_lt if "Lt" in case.function else call_gemv if "gemv" in case.function else call_gemm
    status = call(handle, product)
    torch.cuda.synchronize()
    if status:
        return {"status": status}
    difference = product.d.values() - reference
    error = difference.norm() / reference.norm()
    return {"status": 0, "error": error.item(), "max_abs": difference.abs().max().item()}


def main():
    torch.manual_seed(0)
    torch.cuda.init()
    major = torch.version.cuda.split(".")[0]
    for library in ("cublasLt", "cublas"):
        ctypes.CDLL(f"lib{library}.so.{major}", ctypes.RTLD_GLOBAL)
    handle = create(cublas.cublasCreate_v2)
    for case in SUPPORTED + UNSUPPORTED:
        print(f"{case.name}:", json.dumps(run(handle, case)), flush=True)


if __name__ == "__main__":
    main()
