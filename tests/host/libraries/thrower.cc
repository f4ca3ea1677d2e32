#include <stdexcept>

extern "C" int throw_and_catch()
{
    try {
        throw std::runtime_error("thrown");
    } catch (const std::exception &) {
        return 1;
    }
}
