/* STM32F401 and STM32F411, as on the Nucleo-64 boards. The chip stays on the 16 MHz internal
 * oscillator that it resets to, with undivided buses, so no solder bridge matters.
 *
 * Addresses and fields are from ST's STM32F401xE.svd and STM32F411xx.svd, which agree on them.
 */
#include "ns_cortex_m.h"
#include "ns_port.h"

#define RCC_AHB1ENR NS_REGISTER(0x40023830U)
#define RCC_APB1ENR NS_REGISTER(0x40023840U)
#define AHB1ENR_GPIOAEN NS_BIT(0)
#define APB1ENR_USART2EN NS_BIT(17)

#define GPIOA_MODER NS_REGISTER(0x40020000U)
#define GPIOA_AFRL NS_REGISTER(0x40020020U)
#define MODE_ALTERNATE(pin) (2U << (2U * (pin)))

#define USART2_SR NS_REGISTER(0x40004400U)
#define USART2_DR NS_REGISTER(0x40004404U)
#define USART2_BRR NS_REGISTER(0x40004408U)
#define USART2_CR1 NS_REGISTER(0x4000440CU)
#define SR_ORE NS_BIT(3)
#define SR_RXNE NS_BIT(5)
#define SR_TXE NS_BIT(7)
#define CR1_RE NS_BIT(2)
#define CR1_TE NS_BIT(3)
#define CR1_RXNEIE NS_BIT(5)
#define CR1_UE NS_BIT(13)
#define USART2_IRQ 38U /* USART2_IRQn in ST's stm32f401xe.h */

/* To the ST-LINK's virtual port: PA2 and PA3, as in STM32CubeF4's Nucleo example
 * UART_HyperTerminal_IT, in the function that ST's HAL names GPIO_AF7_USART2. */
#define TX_PIN 2U
#define RX_PIN 3U
#define FUNCTION_USART2(pin) (7U << (4U * (pin)))

static void uart_interrupt(void) {
    /* An overrun raises this interrupt too. Reading SR and then DR clears both causes. */
    if ((USART2_SR & (SR_RXNE | SR_ORE)) != 0U) {
        ns_ring_put((uint8_t)USART2_DR);
    }
}

NS_VECTORS(USART2_IRQ, uart_interrupt);

void ns_port_init(void) {
    RCC_AHB1ENR |= AHB1ENR_GPIOAEN;
    RCC_APB1ENR |= APB1ENR_USART2EN;
    (void)RCC_APB1ENR; /* the clocks need a moment before the first access */
    GPIOA_AFRL |= FUNCTION_USART2(TX_PIN) | FUNCTION_USART2(RX_PIN);
    GPIOA_MODER |= MODE_ALTERNATE(TX_PIN) | MODE_ALTERNATE(RX_PIN); /* keeps the debug pins */
    USART2_BRR = (NS_CLOCK_HZ + NS_BAUD / 2U) / NS_BAUD; /* 139 for 115,200: 0.08% slow */
    USART2_CR1 = CR1_UE | CR1_RXNEIE | CR1_TE | CR1_RE;
    ns_enable_irq(USART2_IRQ);
}

uint8_t ns_port_receive(void) {
    ns_sleep_until_received();
    return ns_ring_take();
}

void ns_port_send(const uint8_t byte) {
    while ((USART2_SR & SR_TXE) == 0U) {
    }
    USART2_DR = byte;
}
