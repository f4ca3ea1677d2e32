/* The compiled modules, as read-only bytes of libkshim.so. */
    .section .rodata
    .balign 64
    .globl kernels_image
    .hidden kernels_image
kernels_image:
    .incbin KERNELS_FATBIN
    .balign 64
    .globl stamps_image
    .hidden stamps_image
stamps_image:
    .incbin STAMPS_FATBIN
    .section .note.GNU-stack, "", @progbits
