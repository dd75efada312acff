/* The size-class pool. It is C so that a consumer can release a batch without entering Go. */
#define _GNU_SOURCE
#include "pool.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* An idle block is still allocated, so AddressSanitizer must be told that nobody may touch it. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(data, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(data, size) ((void)0)
#endif

enum {
  HEADER = 64,
  CLASSES = 4 * 48,
  /* From here up a block is a mapping of its own: it can be page-locked, and goes back to the
     system when it is freed. */
  MAP_FROM = 32 << 10,
  HUGE_PAGE = 2 << 20,
  /* Once this much is in use, smaller mappings are cut from arenas of huge pages. A page-table walk
     for every 4 KiB then costs more than the part of a huge page that an arena leaves unused. */
  ARENAS_FROM = 16 << 20,
  ARENA = 32 << 20,
  /* A block this large may have been given back unwritten, so even to reuse it can take memory. */
  TRIMS_FROM = 16 << 20,
  SERVES_BELOW_FROM = 1 << 10,
  SERVES_BELOW_UP_TO = 1 << 20,
  REPLACES_FROM = 256 << 10,
  NEARBY_CLASSES = 8,
  MOST_RETURNED = 1024,
};

typedef struct block {
  struct block *next_idle;
  struct block *prev_mapped, *next_mapped;
  size_t capacity;
  int size_class;
  int pins;
  pool_marks marks;
} block;

_Static_assert(HEADER - offsetof(block, marks) == POOL_MARKS_BEFORE, "Go writes the marks");

typedef struct {
  block *idle;
  size_t count;
  size_t low_water; /* The least that count has been since the last sweep. */
} free_list;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Pinned blocks are page-locked, and lie apart. A framework copies from such memory without waiting,
   so only an owner that knows when its copies have finished may be given one. */
static free_list free_lists[CLASSES], pinned_lists[CLASSES];
static block *mapped;
static size_t live_bytes, idle_bytes;
static size_t peak_bytes, earlier_peak_bytes; /* The most that has been live since the last sweep, and the one before. */
/* Blocks that have been freed, and still count as live. A block's record has mostly left the CPU's cache and its TLB
   by then, so it is left to the thread that next needs a block, which would have to fetch it anyway. */
static block *returned[MOST_RETURNED];
static size_t returned_count;
static int forked;
static char *arena; /* What is left of the latest one. */
static size_t arena_bytes;

/* Four classes to each doubling, so that a new block wastes under a fifth of itself. */
static int classify(size_t size, size_t *capacity) {
  if (size <= 64) {
    *capacity = 64;
    return 0;
  }
  int top = 63 - __builtin_clzll(size - 1);
  size_t step = (size_t)1 << (top - 2);
  size_t steps = (size + step - 1) / step;
  *capacity = steps * step;
  return (top - 6) * 4 + (int)steps - 4;
}

static void push_idle(block *b) {
  free_list *s = &(b->pins ? pinned_lists : free_lists)[b->size_class];
  b->next_idle = s->idle;
  s->idle = b;
  s->count++;
}

static void sort_returned(void) {
  for (size_t i = 0; i < returned_count; i++) {
    block *b = returned[i];
    b->marks.delivered = 0;
    push_idle(b);
    live_bytes -= b->capacity;
    idle_bytes += b->capacity;
  }
  returned_count = 0;
}

/* Takes the lock, and brings the lists and the counts up to date. */
static void enter(void) {
  pthread_mutex_lock(&lock);
  sort_returned();
}

static void add_live(size_t bytes) {
  if ((live_bytes += bytes) > peak_bytes) peak_bytes = live_bytes;
}

static size_t whole_pages(size_t size) {
  size_t page = sysconf(_SC_PAGESIZE);
  return (size + page - 1) / page * page;
}

/* Returns a mapping that starts on a huge page's boundary, since only whole ones can back it. */
static void *map_huge(size_t size) {
  size_t whole = whole_pages(size);
  char *wide = mmap(NULL, whole + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (wide == MAP_FAILED) return NULL;
  size_t lead = -(uintptr_t)wide % HUGE_PAGE;
  if (lead) munmap(wide, lead);
  munmap(wide + lead + whole, HUGE_PAGE - lead);
#ifdef MADV_HUGEPAGE
  madvise(wide + lead, whole, MADV_HUGEPAGE);
#endif
  return wide + lead;
}

static void drop_arena(void) {
  if (arena_bytes) munmap(arena, arena_bytes);
  arena_bytes = 0;
}

/* Returns whole pages, which can be unmapped apart from their neighbours, or else NULL. */
static void *cut_from_arena(size_t size) {
  char *base = NULL;
  size = whole_pages(size);
  enter();
  if (arena_bytes < size && live_bytes >= ARENAS_FROM) {
    drop_arena();
    if ((arena = map_huge(ARENA))) arena_bytes = ARENA;
  }
  if (arena_bytes >= size) {
    base = arena;
    arena += size;
    arena_bytes -= size;
  }
  pthread_mutex_unlock(&lock);
#ifdef MADV_POPULATE_WRITE
  if (base) madvise(base, size, MADV_POPULATE_WRITE); /* The system may give no huge pages. */
#endif
  return base;
}

static block *create(size_t capacity) {
  void *base = NULL;
  if (capacity < MAP_FROM) return posix_memalign(&base, 64, HEADER + capacity) ? NULL : base;
  if (capacity >= HUGE_PAGE) return map_huge(HEADER + capacity);
  if ((base = cut_from_arena(HEADER + capacity))) return base;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS;
#ifdef MAP_POPULATE
  /* Most of a block is about to be written, and one call costs less than a fault for each page. */
  flags |= MAP_POPULATE;
#endif
  base = mmap(NULL, HEADER + capacity, PROT_READ | PROT_WRITE, flags, -1, 0);
  return base == MAP_FAILED ? NULL : base;
}

/* Takes a block that has left its free list out of the counts, and adds it to `to_free`. */
static void retire(block *b, block **to_free) {
  idle_bytes -= b->capacity;
  if (b->capacity >= MAP_FROM) {
    *(b->prev_mapped ? &b->prev_mapped->next_mapped : &mapped) = b->next_mapped;
    if (b->next_mapped) b->next_mapped->prev_mapped = b->prev_mapped;
  }
  b->next_idle = *to_free;
  *to_free = b;
}

static void destroy(block *to_free) {
  while (to_free) {
    block *b = to_free;
    to_free = b->next_idle;
    ASAN_UNPOISON_MEMORY_REGION((char *)b + HEADER, b->capacity);
    if (b->capacity < MAP_FROM) {
      free(b);
    } else {
      munmap(b, HEADER + b->capacity);
    }
  }
}

static block *pop(free_list *s) {
  block *b = s->idle;
  s->idle = b->next_idle;
  __builtin_prefetch(s->idle); /* Blocks are often taken by the hundred, long after they were used. */
  if (--s->count < s->low_water) s->low_water = s->count;
  return b;
}

/* Sizes that hover about the end of a class would fill two free lists, of which each lies idle in turn.
   So a small block also serves the class below, at a waste of up to a third, and a new one replaces
   an idle one of that class. */
static int serves_class_below(size_t capacity) { return capacity > SERVES_BELOW_FROM && capacity <= SERVES_BELOW_UP_TO; }

/* Returns a class's own free list or the one above, whichever has a block for it, or NULL. */
static free_list *list_with_block(free_list *own) {
  free_list *above = own + 1;
  if (own->idle) return own;
  return above->idle && serves_class_below(above->idle->capacity) ? above : NULL;
}

/* Retires up to twice a large block's bytes in idle ones, while over `max_idle`. */
static void trim(size_t capacity, size_t max_idle, block **to_free) {
  size_t before = idle_bytes;
  for (free_list *s = free_lists + CLASSES; idle_bytes > max_idle && s-- > free_lists;) {
    while (s->idle && idle_bytes > max_idle && before - idle_bytes < 2 * capacity) retire(pop(s), to_free);
  }
}

/* Sizes that vary, as photographs' do, would in time fill every class to the most that it ever needs at once. So once the
   pool is an eighth larger than its recent peak, a new block replaces idle ones of about its size, the largest first. */
static void replace_nearby(int size_class, size_t capacity, block **to_free) {
  size_t peak = peak_bytes > earlier_peak_bytes ? peak_bytes : earlier_peak_bytes, before = idle_bytes;
  int last = size_class + NEARBY_CLASSES < CLASSES ? size_class + NEARBY_CLASSES : CLASSES - 1;
  for (free_list *s = free_lists + last; s >= free_lists + size_class - NEARBY_CLASSES; s--) {
    while (s->idle && live_bytes + idle_bytes + capacity > peak + peak / 8 && before - idle_bytes < capacity) retire(pop(s), to_free);
  }
}

void *pool_alloc(size_t size, int prefer_pinned, size_t max_idle, size_t *capacity) {
  if (size >> 47) return NULL;
  int size_class = classify(size, capacity);

  enter();
  free_list *s = prefer_pinned ? list_with_block(&pinned_lists[size_class]) : NULL;
  if (!s) s = list_with_block(&free_lists[size_class]);
  block *b = s ? pop(s) : NULL;
  if (b) {
    *capacity = b->capacity;
    idle_bytes -= *capacity;
    add_live(*capacity);
  }
  block *to_free = NULL;
  if (!b && serves_class_below(*capacity) && free_lists[size_class - 1].idle) retire(pop(&free_lists[size_class - 1]), &to_free);
  if (!b && *capacity >= REPLACES_FROM) replace_nearby(size_class, *capacity, &to_free);
  if (*capacity >= (b ? TRIMS_FROM : MAP_FROM)) trim(*capacity, max_idle, &to_free);
  pthread_mutex_unlock(&lock);
  destroy(to_free);
  if (b) {
    ASAN_UNPOISON_MEMORY_REGION((char *)b + HEADER, *capacity);
    return (char *)b + HEADER;
  }

  if (!(b = create(*capacity))) return NULL;
  *b = (block){.capacity = *capacity, .size_class = size_class};
  enter();
  add_live(*capacity);
  if (*capacity >= MAP_FROM) {
    if ((b->next_mapped = mapped)) mapped->prev_mapped = b;
    mapped = b;
  }
  pthread_mutex_unlock(&lock);
  return (char *)b + HEADER;
}

/* Moves the idle blocks of a size to the free lists that their pins now call for. */
static void regroup_idle(free_list *s) {
  block *b = s->idle;
  *s = (free_list){0};
  for (block *next; b; b = next) {
    next = b->next_idle;
    push_idle(b);
  }
}

void pool_free(void *data) {
  /* The lock may have been taken at the fork, by a thread that the child does not have. */
  if (forked) return;
  block *b = (block *)((char *)data - HEADER);
  ASAN_POISON_MEMORY_REGION(data, b->capacity);
  pthread_mutex_lock(&lock);
  if (returned_count == MOST_RETURNED) sort_returned();
  returned[returned_count++] = b;
  pthread_mutex_unlock(&lock);
}

/* Moves a free list's unused blocks, which are those at its bottom, to `to_free`. */
static void retire_unused(free_list *s, block **to_free) {
  block **link = &s->idle;
  for (size_t recent = s->count - s->low_water; recent > 0; recent--) link = &(*link)->next_idle;
  while (*link) {
    block *b = *link;
    *link = b->next_idle;
    s->count--;
    retire(b, to_free);
  }
  s->low_water = s->count;
}

size_t pool_sweep(void) {
  block *to_free = NULL;
  enter();
  for (int i = 0; i < CLASSES; i++) retire_unused(&free_lists[i], &to_free);
  drop_arena();
  earlier_peak_bytes = peak_bytes;
  peak_bytes = live_bytes;
  size_t left = live_bytes + idle_bytes;
  pthread_mutex_unlock(&lock);
  destroy(to_free);
  return left;
}

void pool_usage(size_t *live, size_t *idle) {
  enter();
  *live = live_bytes;
  *idle = idle_bytes;
  pthread_mutex_unlock(&lock);
}

static block *mapping_of(const void *address) {
  block *b = mapped;
  while (b && (uintptr_t)address - (uintptr_t)b >= HEADER + b->capacity) b = b->next_mapped;
  return b;
}

/* A fork would share a page-locked block with the child. Newer kernels then copy it at once. On older
   ones the parent's next write moves to a new page, and the device goes on reading the old one. */
static void set_inherited(block *b, int inherited) {
  madvise(b, HEADER + b->capacity, inherited ? MADV_DOFORK : MADV_DONTFORK);
}

int pool_pin(const void *address, void **base, size_t *size) {
  enter();
  block *b = mapping_of(address);
  if (b) {
    if (b->pins++ == 0) {
      regroup_idle(&free_lists[b->size_class]);
      set_inherited(b, 0);
    }
    b->marks.delivered = 1; /* Only the host's blocks are pinned. */
    *base = b;
    *size = HEADER + b->capacity;
  }
  pthread_mutex_unlock(&lock);
  return b != NULL;
}

int pool_unpin(const void *base) {
  enter();
  block *b = mapping_of(base);
  int pinned = b && b == base && b->pins > 0;
  if (pinned && --b->pins == 0) {
    regroup_idle(&pinned_lists[b->size_class]);
    set_inherited(b, 1);
  }
  pthread_mutex_unlock(&lock);
  return pinned;
}

/* A child can still read the batches that it inherits. So each pinned block that the host has is copied
   before a fork, and the child moves the copy to where the block was. The lock is held throughout. */
typedef struct fork_copy {
  struct fork_copy *next;
  block *original;
  size_t size;
} fork_copy; /* It takes the place of the copy's header, which no child reads. */

static fork_copy *fork_copies;

static void before_fork(void) {
  if (forked) return;
  enter();
  for (block *b = mapped; b; b = b->next_mapped) {
    if (!b->pins || !b->marks.delivered) continue;
    fork_copy *copy = map_huge(HEADER + b->capacity);
    if (!copy) {
      set_inherited(b, 1);
      continue;
    }
    *copy = (fork_copy){fork_copies, b, whole_pages(HEADER + b->capacity)};
    memcpy((char *)copy + HEADER, (char *)b + HEADER, b->capacity);
    fork_copies = copy;
  }
}

static void after_fork_in_parent(void) {
  if (forked) return;
  for (fork_copy *copy; (copy = fork_copies);) {
    fork_copies = copy->next;
    munmap(copy, copy->size);
  }
  for (block *b = mapped; b; b = b->next_mapped) {
    if (b->pins) set_inherited(b, 0); /* In case there was no memory for its copy. */
  }
  pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void) {
  forked = 1;
  for (fork_copy *copy; (copy = fork_copies);) {
    fork_copies = copy->next;
    mremap(copy, copy->size, copy->size, MREMAP_MAYMOVE | MREMAP_FIXED, copy->original);
  }
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
