static __thread int count = 100;

int increment_counter(void) { return ++count; }
