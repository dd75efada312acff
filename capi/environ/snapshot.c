/* Copies the host's environment while its other threads may be changing it.

   Before glibc 2.41, setenv frees the list that `environ` points to, and getenv takes no lock. The
   strings in the list are never freed, so a copy of a list that was once whole stays good. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* No system's page is smaller, so a read up to such a boundary is all mapped or all unmapped. */
enum { PAGE = 4096 };

/* A child that was forked while we held the C library's lock would hang in its first setenv. */
static pthread_mutex_t no_fork = PTHREAD_MUTEX_INITIALIZER;

static void delay_forks(void) { pthread_mutex_lock(&no_fork); }

static void allow_forks(void) { pthread_mutex_unlock(&no_fork); }

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(delay_forks, allow_forks, allow_forks);
}

/* Removing a variable that nobody has changes nothing, and waits for the writers' lock. */
static void wait_for_writers(void) {
  delay_forks();
  unsetenv("HEADRACE_NO_SUCH_VARIABLE");
  allow_forks();
}

/* The kernel makes the copy, so memory that has been unmapped gives 0 and not SIGSEGV. */
static int copy_if_mapped(void *to, void *from, size_t size) {
  struct iovec target = {to, size}, source = {from, size};
  if (process_vm_readv(getpid(), &target, 1, &source, 1, 0) >= 0) return 1;
  if (errno == EFAULT) return 0;
  memcpy(to, from, size); /* A sandbox forbids the call. */
  return 1;
}

typedef struct {
  char **original, **entries;
  size_t count;
  enum { COPIED, UNMAPPED, NO_MEMORY } outcome;
} list;

/* The entries are garbage if the list was freed meanwhile. */
static list copy_list(void) {
  list l = {.original = __atomic_load_n(&environ, __ATOMIC_ACQUIRE)};
  for (size_t known = 0; l.original && l.count == known && l.outcome == COPIED;) {
    size_t bytes = PAGE - (uintptr_t)(l.original + known) % PAGE;
    char **longer = realloc(l.entries, known * sizeof *longer + bytes);
    if (!longer) {
      l.outcome = NO_MEMORY;
    } else if (l.entries = longer, !copy_if_mapped(longer + known, l.original + known, bytes)) {
      l.outcome = UNMAPPED;
    } else {
      for (known += bytes / sizeof *longer; l.count < known && longer[l.count];) l.count++;
    }
  }
  return l;
}

static int same(const list *a, const list *b) {
  return a->outcome == COPIED && b->outcome == COPIED && a->original == b->original && a->count == b->count &&
         (!a->count || !memcmp(a->entries, b->entries, a->count * sizeof *a->entries));
}

/* Returns every variable as NAME=value and a 0, in memory to free, or else NULL. */
char *environ_snapshot(size_t *size) {
  /* A write that spoils one copy has ended before the next begins, so two that agree are whole. */
  list latest = copy_list();
  for (int whole = 0; !whole && latest.outcome != NO_MEMORY;) {
    list earlier = latest;
    wait_for_writers();
    latest = copy_list();
    whole = same(&earlier, &latest);
    free(earlier.entries);
  }
  char *text = NULL;
  FILE *out = latest.outcome == COPIED ? open_memstream(&text, size) : NULL;
  if (out) {
    for (size_t i = 0; i < latest.count; i++) fwrite(latest.entries[i], 1, strlen(latest.entries[i]) + 1, out);
    fclose(out);
  }
  free(latest.entries);
  return text;
}
