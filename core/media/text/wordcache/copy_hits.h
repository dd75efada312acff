// The body of a copier. The file that includes this defines COPY_HITS and is_inline_hit.
COPY_HITS(const wordcache_table *t, const block *b, const block *later, size_t i, int32_t **to, const int32_t *spare) {
  const entry *entries = t->entries;
  int32_t *out = *to;
#pragma GCC unroll 4
  for (; i < BLOCK; i++) {
    const entry *e = entry_at(entries, b->homes[i]);
    const key *k = &b->keys[i];
    __builtin_prefetch(entry_at(entries, later->homes[i]));
    if (LIKELY(is_inline_hit(e, k))) {
      int count = e->key[1] >> 60;
      memcpy(out, e->value, sizeof e->value);
      out += count;
    } else if (e->key[0] == k->low && e->key[1] == (k->high | ELSEWHERE) && k->high >> 56 &&
               (uint32_t)e->value[1] <= WORDCACHE_OVERRUN && out <= spare) {
      memcpy(out, t->arena + e->value[0], WORDCACHE_OVERRUN * sizeof *out);
      out += e->value[1];
    } else {
      break;
    }
  }
  *to = out;
  return i;
}
