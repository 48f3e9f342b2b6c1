/* Nothing, then 10 and 25 instructions of one cycle each, between marks. */
#include "ns_mark.h"

int main(void) {
    ns_port_init();
    ns_mark();
    ns_mark();
    __asm__ volatile(".rept 10\n nop\n .endr");
    ns_mark();
    __asm__ volatile(".rept 25\n nop\n .endr");
    ns_mark();
    return ns_port_receive();
}
