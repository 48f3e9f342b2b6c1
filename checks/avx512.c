/* As much of a C library as tests/core/programs/job.c needs, on an emulated PC with no system. */
#include <stddef.h>

enum { CONSOLE_PORT = 0xE9, SHUTDOWN_PORT = 0x8900 };

int main(void);
void __cpu_indicator_init(void);

static char *const heap = (char *)0x4000000;
static size_t used;

static void write_port(unsigned short port, char byte) {
    __asm__ volatile("outb %0, %1" : : "a"(byte), "d"(port));
}

int putchar(int letter) {
    write_port(CONSOLE_PORT, (char)letter);
    return letter;
}

void *memset(void *target, int byte, size_t size) {
    void *at = target;
    __asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(byte) : "memory");
    return target;
}

void *memcpy(void *target, const void *source, size_t size) {
    void *at = target;
    __asm__ volatile("rep movsb" : "+D"(at), "+S"(source), "+c"(size) : : "memory");
    return target;
}

void *calloc(size_t count, size_t size) {
    char *memory = heap + used;
    used += count * size;
    return memset(memory, 0, count * size);
}

/* A kernel frees all that it has at once. */
void free(void *memory) {
    used = 0;
}

void start(void) {
    __cpu_indicator_init();
    putchar('\n');
    main();
    for (const char *letter = "Shutdown"; *letter != '\0'; letter++) {
        write_port(SHUTDOWN_PORT, *letter);
    }
}
