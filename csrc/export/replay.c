/* The program that `node-sim verify` builds around an export. NS_CHECK_HEADER names the export's
 * check header, and NS_SERVE the function in it that answers requests. */
#include NS_CHECK_HEADER

#ifdef NS_BOARD_NAME
#include "ns_port.h"

int main(void) {
    ns_port_init();
    NS_SERVE(ns_port_receive, ns_port_send);
    return 0;
}

#else
#include <stdio.h>
#include <stdlib.h>

static FILE *requests, *answers;

static uint8_t receive(void) {
    const int byte = fgetc(requests);
    if (byte == EOF) {
        exit(fclose(answers) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    return (uint8_t)byte;
}

static void send(uint8_t byte) {
    fputc(byte, answers);
}

/* Files, since the standard streams are not binary everywhere. */
int main(void) {
    requests = fopen("requests", "rb");
    answers = fopen("answers", "wb");
    if (requests && answers) {
        NS_SERVE(receive, send);
    }
    return EXIT_FAILURE;
}
#endif
