/* dlsym. What RTLD_NEXT and RTLD_DEFAULT find depends on the return address, so the real one is
 * reached by a jump, with the stack as the caller left it. No compiler promises that of C. */
#ifndef __x86_64__
#error "kshim's dlsym is written for x86-64"
#endif

    .text
    .globl dlsym
    .type dlsym, @function
dlsym:
    .cfi_startproc
    endbr64
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, 8(%rsp)
    mov %rsi, 16(%rsp)
    mov 24(%rsp), %rdx
    mov %rsp, %rcx
    call lookup_dlsym
    test %al, %al
    mov (%rsp), %rax
    mov 8(%rsp), %rdi
    mov 16(%rsp), %rsi
    lea 24(%rsp), %rsp
    .cfi_adjust_cfa_offset -24
    jnz 1f
    jmp *%rax
1:  ret
    .cfi_endproc
    .size dlsym, . - dlsym

    .section .note.GNU-stack, "", @progbits
