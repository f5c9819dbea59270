#include <pthread.h>
#include <stdio.h>

int increment_counter(void);

static __thread long iteration;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long total;

static void *run_worker(void *iteration_count) {
  int last = 0;
  for (iteration = 0; iteration < (long)iteration_count; iteration++) last = increment_counter();
  pthread_mutex_lock(&lock);
  total += last + iteration;
  pthread_mutex_unlock(&lock);
  /* Unlike a return, pthread_exit unwinds the stack. */
  pthread_exit(NULL);
}

int main(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; i++)
    if (pthread_create(&threads[i], NULL, run_worker, (void *)1000L)) return 1;
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  puts(total == 4 * 2100 && iteration == 0 && increment_counter() == 101 ? "ok" : "failed");
}
