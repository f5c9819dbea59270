/* Cortex-M startup code: a vector table, and a reset handler that enables the FPU before newlib's _start. */

#if __ARM_ARCH_PROFILE == 'M'
#ifdef __cplusplus
extern "C" {
#endif
void _start(void), _exit(int);

static void handle_reset(void) {
#ifdef __ARM_FP
  /* CPACR: full access to coprocessors 10 and 11. */
  *(volatile unsigned *)0xe000ed88 |= 0xf << 20;
  __asm__ volatile("dsb; isb");
#endif
  _start();
}

static void handle_fault(void) { _exit(139); }

/* The initial stack pointer is temporary: _start gets the real one through semihosting. */
__attribute__((section(".vectors"), used)) void (*vectors[])(void) = {(void (*)(void))0x20004000, handle_reset, handle_fault, handle_fault};
#ifdef __cplusplus
}
#endif
#endif
