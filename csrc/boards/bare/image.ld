/* One flash and one RAM. The four NS_ symbols are the [memory] table of the board's file. */
MEMORY
{
    FLASH (rx) : ORIGIN = NS_FLASH_START, LENGTH = NS_FLASH_BYTES
    RAM (rw) : ORIGIN = NS_RAM_START, LENGTH = NS_RAM_BYTES
}

ENTRY(ns_start)

SECTIONS
{
    .text : {
        KEEP(*(.first))
        *(.text .text.*)
    } > FLASH

    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > FLASH

    .data : ALIGN(4) {
        ns_data_start = .;
        *(.data .data.* .sdata .sdata.*)
        ns_data_end = .;
    } > RAM AT > FLASH
    ns_data_image = LOADADDR(.data);

    .bss (NOLOAD) : {
        *(.sbss .sbss.* .bss .bss.* COMMON)
        ns_bss_end = .;
    } > RAM AT > RAM

    .noinit (NOLOAD) : { *(.noinit) } > RAM AT > RAM

    ns_stack_top = ORIGIN(RAM) + LENGTH(RAM);

    /DISCARD/ : { *(.ARM.exidx* .eh_frame) }
}
