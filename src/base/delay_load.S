// Stubs for the functions of libraries that are loaded on first use: see cmake/delay_load.cmake.

// Starts a library. Label 1 is its name, for the functions that follow.
.macro delayed_library name
    .section .rodata
1:  .asciz "\name"
.endm

// Jumps to the function's address, after finding it if it is not known yet.
.macro delayed_function name
    .lcomm .Laddress_\name, 8
    .section .rodata
2:  .asciz "\name"
    .text
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    cmpq $0, .Laddress_\name(%rip)
    jne 3f
    lea 1b(%rip), %r10
    lea 2b(%rip), %r11
    call find_function
    mov %r11, .Laddress_\name(%rip)
3:  jmp *.Laddress_\name(%rip)
.endm

// From a library's name in r10 and a function's in r11 to its address in r11. It keeps every
// register that may hold an argument.
    .text
find_function:
    sub $192, %rsp
    .set offset, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    mov %\register, offset(%rsp)
    .set offset, offset + 8
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\number, 64 + 16 * \number(%rsp)
    .endr
    mov %r10, %rdi
    mov %r11, %rsi
    call delay_load_find
    mov %rax, %r11
    .set offset, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    mov offset(%rsp), %\register
    .set offset, offset + 8
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups 64 + 16 * \number(%rsp), %xmm\number
    .endr
    add $192, %rsp
    ret

#include "delayed_functions.inc"

    .section .note.GNU-stack, "", @progbits
