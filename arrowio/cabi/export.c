/* Releasing is plain C, so it is safe on any thread, in a forked child and during exit. */
#include "export.h"

#include <stdatomic.h>
#include <stdlib.h>

struct export_tree {
  atomic_llong unreleased;
  void (*give)(void *);
  export_node nodes[];
};

static void release_node(struct ArrowArray *array) {
  export_node *node = array->private_data;
  export_tree *tree = node->tree;
  for (int64_t i = 0; i < array->n_children; i++) {
    struct ArrowArray *child = array->children[i];
    if (child->release) child->release(child);
  }
  for (int i = 0; i < 3; i++) {
    if (node->buffers[i]) tree->give(node->buffers[i]);
  }
  array->release = NULL;
  if (atomic_fetch_sub(&tree->unreleased, 1) == 1) free(tree);
}

export_node *export_allocate(int64_t count, void *give, struct ArrowArray ***links) {
  export_tree *tree = calloc(1, sizeof *tree + count * (sizeof(export_node) + sizeof **links));
  if (!tree) return NULL;
  atomic_init(&tree->unreleased, count);
  tree->give = (void (*)(void *))give;
  *links = (struct ArrowArray **)(tree->nodes + count);
  for (int64_t i = 0; i < count; i++) {
    export_node *node = &tree->nodes[i];
    node->tree = tree;
    node->array.buffers = (const void **)node->buffers;
    node->array.release = release_node;
    node->array.private_data = node;
    (*links)[i] = &node->array;
  }
  return tree->nodes;
}
