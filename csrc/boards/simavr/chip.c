/* PC only: an AVR in libsimavr, behind calls that need none of its structs.
 * node_host/boards/simavr.py compiles and loads this file, and documents each call. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <simavr/avr_adc.h>
#include <simavr/avr_extint.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>

enum { ELAPSED, IDLE, REACHED, HALTED };
enum { OUTPUT_BYTES = 4096, PORTS = 12 };
enum { TINY_DATA = 0x31, TINY_HAS_BYTE }; /* the registers of ports/attiny.c */

typedef struct {
    uint64_t cycles;
    uint64_t awake;
    uint32_t
        uncounted[2]; /* code from the first address up to the second adds nothing to `awake` */
    uint32_t lowest_stack;
    uint32_t unsent; /* bytes at `input` that the UART has yet to take */
    const uint8_t *input;
    uint32_t received; /* bytes in `output` */
    uint8_t output[OUTPUT_BYTES];
    /* Python's view ends here. */
    avr_t *avr;
    bool has_uart, accepts_input;
    uint8_t driven[PORTS], levels[PORTS];
} chip;

static avr_irq_t *uart_irq(const chip *self, int which) {
    return avr_io_getirq(self->avr, AVR_IOCTL_UART_GETIRQ('0'), which);
}

static void on_output(avr_irq_t *irq, uint32_t byte, void *context) {
    chip *self = context;
    self->output[self->received++] = (uint8_t)byte;
}

static void on_tiny_output(avr_t *avr, avr_io_addr_t address, uint8_t byte, void *context) {
    on_output(NULL, byte, context);
}

static void on_xon(avr_irq_t *irq, uint32_t value, void *context) {
    ((chip *)context)->accepts_input = true;
}

static void on_xoff(avr_irq_t *irq, uint32_t full, void *context) {
    ((chip *)context)->accepts_input = !full;
}

/* By default simavr sleeps in real time, and logs to standard output. */
static void skip_sleep(avr_t *avr, avr_cycle_count_t cycles) {
}

static void skip_log(avr_t *avr, const int level, const char *format, va_list arguments) {
}

void chip_reset(chip *self) {
    uint32_t flags = 0;
    avr_reset(self->avr);
    avr_regbit_set(self->avr, self->avr->reset_flags.extrf);
    avr_ioctl(self->avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
    self->accepts_input = false;
    /* Or simavr polls a low interrupt pin on every cycle, in use or not, which is very slow. */
    for (uint8_t interrupt = 0; interrupt < EXTINT_COUNT; interrupt++) {
        avr_extint_set_strict_lvl_trig(self->avr, interrupt, 0);
    }
    /* A reset clears the PIN registers, and simavr would drop a pin's next level as no change. */
    for (int pin = 0; pin < 8 * PORTS; pin++) {
        avr_irq_t *irq =
            avr_io_getirq(self->avr, AVR_IOCTL_IOPORT_GETIRQ(('A' + pin / 8)), pin % 8);
        if (irq) {
            irq->flags |= IRQ_FLAG_INIT;
        }
    }
}

chip *chip_open(const char *model, uint32_t hertz, uint32_t millivolts, uint32_t start) {
    avr_global_logger_set(skip_log);
    avr_t *avr = avr_make_mcu_by_name(model);
    chip *self = avr ? calloc(1, sizeof *self) : NULL;
    if (!self) {
        return NULL;
    }
    avr_init(avr);
    avr->frequency = hertz;
    avr->vcc = avr->avcc = avr->aref = millivolts;
    avr->sleep = skip_sleep;
    avr->reset_pc = start;
    avr->codeend = avr->flashend;
    self->avr = avr;
    self->lowest_stack = avr->ramend;
    self->has_uart = uart_irq(self, UART_IRQ_OUTPUT) != NULL;
    if (self->has_uart) {
        avr_irq_register_notify(uart_irq(self, UART_IRQ_OUTPUT), on_output, self);
        avr_irq_register_notify(uart_irq(self, UART_IRQ_OUT_XON), on_xon, self);
        avr_irq_register_notify(uart_irq(self, UART_IRQ_OUT_XOFF), on_xoff, self);
    } else {
        avr_register_io_write(avr, TINY_DATA, on_tiny_output, self);
    }
    chip_reset(self);
    return self;
}

void chip_close(chip *self) {
    avr_terminate(self->avr);
    free(self->avr);
    free(self);
}

bool chip_load(chip *self, uint32_t address, const uint8_t *bytes, uint32_t size) {
    if ((uint64_t)address + size > self->avr->flashend + 1ULL) {
        return false;
    }
    memcpy(self->avr->flash + address, bytes, size);
    return true;
}

/* A frame is made by writing SPH and then SPL. Between the two, the pointer means nothing. */
static void watch_stack(chip *self, uint8_t low_before) {
    const uint8_t high = self->avr->data[R_SPH], low = self->avr->data[R_SPL];
    if (low != low_before) {
        const uint32_t pointer = (uint32_t)high << 8 | low;
        self->lowest_stack = pointer < self->lowest_stack ? pointer : self->lowest_stack;
    }
}

/* A chip with no UART gets its next byte once it has gone to sleep for one. */
static void give_input(chip *self) {
    avr_t *avr = self->avr;
    while (self->unsent && self->accepts_input) {
        self->unsent--;
        avr_raise_irq(uart_irq(self, UART_IRQ_INPUT), *self->input++);
    }
    if (self->unsent && !self->has_uart && avr->state == cpu_Sleeping) {
        self->unsent--;
        avr->data[TINY_DATA] = *self->input++;
        avr->data[TINY_HAS_BYTE] = true;
        avr->state = cpu_Running;
    }
}

int chip_run(chip *self, uint64_t cycles, uint32_t stop_address, bool stop_when_idle) {
    avr_t *avr = self->avr;
    const uint64_t end = avr->cycle + cycles;
    while (avr->cycle < end && self->received < OUTPUT_BYTES) {
        give_input(self);
        const bool was_awake = avr->state == cpu_Running;
        if (!was_awake && stop_when_idle && !avr->cycle_timers.timer) {
            return IDLE;
        }
        const uint8_t stack_low = avr->data[R_SPL];
        const bool counted = avr->pc < self->uncounted[0] || avr->pc >= self->uncounted[1];
        const int state = avr_run(avr);
        if (counted && was_awake && state == cpu_Running) {
            self->awake += avr->cycle - self->cycles;
        }
        self->cycles = avr->cycle;
        watch_stack(self, stack_low);
        if (state == cpu_Done || state == cpu_Crashed) {
            return HALTED;
        }
        if (avr->pc == stop_address) {
            return REACHED;
        }
    }
    return ELAPSED;
}

void chip_set_voltage(chip *self, int channel, uint32_t millivolts) {
    avr_raise_irq(avr_io_getirq(self->avr, AVR_IOCTL_ADC_GETIRQ, channel), millivolts);
}

bool chip_set_pin(chip *self, char port, int bit, bool high) {
    avr_irq_t *pin = avr_io_getirq(self->avr, AVR_IOCTL_IOPORT_GETIRQ(port), bit);
    if (!pin) {
        return false;
    }
    /* Declared as an outside driver too, or the next write to PORT would let the pull-up win. */
    const int index = port - 'A';
    self->driven[index] |= (uint8_t)(1 << bit);
    self->levels[index] = (uint8_t)((self->levels[index] & ~(1 << bit)) | high << bit);
    avr_ioport_external_t outside = {port, self->driven[index], self->levels[index]};
    avr_ioctl(self->avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(port), &outside);
    avr_raise_irq(pin, high);
    return true;
}

int chip_pin(chip *self, char port, int bit) {
    avr_ioport_state_t state;
    if (avr_ioctl(self->avr, AVR_IOCTL_IOPORT_GETSTATE(port), &state) != 0) {
        return -1;
    }
    return ((state.ddr >> bit & 1) ? state.port : state.pin) >> bit & 1;
}
