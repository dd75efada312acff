#ifndef HEADRACE_EXPORT_H
#define HEADRACE_EXPORT_H

#include "headrace.h"

/* All the arrays of one record batch share an allocation, which goes with the last of them: a
   consumer may move any child out and release it later. */
typedef struct export_tree export_tree;

typedef struct {
  struct ArrowArray array;
  void *buffers[3];
  export_tree *tree;
} export_node;

/* Returns `count` zeroed nodes with their release callbacks set, and in `links` a pointer to each,
   or NULL. `give` frees a buffer. */
export_node *export_allocate(int64_t count, void *give, struct ArrowArray ***links);

#endif
