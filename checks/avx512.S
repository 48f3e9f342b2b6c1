/* A PC's boot sector. It enters 64-bit mode with the vector registers on, loads the next 4 MB of the
 * disk, and calls `start`. The first gigabyte is mapped to itself. */
    .code16
    .section .boot, "ax"
    cli
    xor %ax, %ax
    mov %ax, %ds
    mov %ax, %es
    mov $0x1000, %di        /* three page tables, at 0x1000, 0x2000 and 0x3000 */
    mov $0x3000, %cx
    rep stosb
    movl $0x2003, 0x1000
    movl $0x3003, 0x2000
    mov $0x3000, %di
    mov $0x83, %eax         /* a writable page of 2 MB */
1:  mov %eax, (%di)
    add $0x200000, %eax
    add $8, %di
    cmp $0x4000, %di
    jne 1b
    mov $0x1000, %eax
    mov %eax, %cr3
    mov $0x40620, %eax      /* OSXSAVE, OSXMMEXCPT, OSFXSR, PAE */
    mov %eax, %cr4
    mov $0xC0000080, %ecx   /* EFER.LME */
    rdmsr
    or $0x100, %eax
    wrmsr
    lgdt segments
    mov $0x80000013, %eax   /* paging and protection */
    mov %eax, %cr0
    ljmp $8, $2f

    .code64
2:  xor %ecx, %ecx
    xor %edx, %edx
    mov $0xE7, %eax         /* the x87, SSE, AVX and AVX-512 registers */
    xsetbv
    mov $0x200000, %edi
    mov $1, %ebx
3:  mov $0x1F2, %dx         /* the ATA registers: one sector, number ebx, of the first disk; read */
    .irp value, $1, %bl, %bh, $0, $0xE0, $0x20
    mov \value, %al
    out %al, %dx
    inc %dx
    .endr
    dec %dx
4:  in %dx, %al
    test $8, %al            /* until the data are ready */
    jz 4b
    mov $0x1F0, %dx
    mov $256, %ecx
    rep insw
    inc %ebx
    cmp $8192, %ebx
    jbe 3b
    mov $0x4000000, %rsp
    call start

    .balign 8
segments:                   /* the null descriptor's room holds the table's limit and address */
    .word 15
    .long segments
    .word 0
    .quad 0x00209A0000000000
    .org 510
    .word 0xAA55
    .section .note.GNU-stack, "", @progbits
