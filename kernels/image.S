/* The compiled module, as read-only bytes of libkshim.so. */
    .section .rodata
    .balign 64
    .globl kernels_image
    .hidden kernels_image
kernels_image:
    .incbin KERNELS_FATBIN
    .section .note.GNU-stack, "", @progbits
