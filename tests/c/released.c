/* What programs have been built against. Add to this file, and change nothing in it.
 * test_exports.py checks that it lists every exported symbol. */
#include "check.h"

#define RELEASED(name, result, ...) \
  _Static_assert(_Generic(name, result(*)(__VA_ARGS__): 1, default: 0), #name " has changed")
#define FIELD(type, name, offset) _Static_assert(offsetof(type, name) == offset, #name " has moved")
#define SIZE(type, bytes) _Static_assert(sizeof(type) == bytes, #type " has another size")

RELEASED(hr_abi_version, int32_t, void);
RELEASED(hr_launcher_describe, hr_status, char **, hr_error *);
RELEASED(hr_string_free, void, char *);
RELEASED(hr_dataset_from_plan, hr_status, const char *, hr_dataset *, hr_error *);
RELEASED(hr_plan_outline, hr_status, const char *, char **, hr_error *);
RELEASED(hr_dataset_to_plan, hr_status, hr_dataset, char **, hr_error *);
RELEASED(hr_dataset_from_buffers, hr_status, const char *, int64_t, const void *const *, int64_t,
         hr_dataset *, hr_error *);
RELEASED(hr_dataset_from_rows, hr_status, const char *, const struct ArrowArray *, hr_dataset *,
         hr_error *);
RELEASED(hr_dataset_from_strided_rows, hr_status, const char *, const struct ArrowArray *,
         const int64_t *const *, int64_t, hr_dataset *, hr_error *);
RELEASED(hr_dataset_from_arrow, hr_status, const struct ArrowSchema *, const struct ArrowArray
         *const *, int64_t, hr_dataset *, hr_error *);
RELEASED(hr_dataset_from_arrow_stream, hr_status, struct ArrowArrayStream *, hr_dataset *, hr_error
         *);
RELEASED(hr_dataset_describe, hr_status, hr_dataset, char **, hr_error *);
RELEASED(hr_dataset_on_release, hr_status, hr_dataset, void (*)(void *), void *);
RELEASED(hr_dataset_free, hr_status, hr_dataset);
RELEASED(hr_iterator_open, hr_status, hr_dataset, const char *, hr_iterator *, hr_error *);
RELEASED(hr_iterator_next, hr_status, hr_iterator, int32_t, hr_batch *, hr_error *);
RELEASED(hr_iterator_stream, hr_status, hr_iterator, struct ArrowArrayStream *, hr_error *);
RELEASED(hr_iterator_state, hr_status, hr_iterator, int64_t, char **, hr_error *);
RELEASED(hr_iterator_origins, hr_status, hr_iterator, int64_t, char **, hr_error *);
RELEASED(hr_iterator_stats, hr_status, hr_iterator, char **, hr_error *);
RELEASED(hr_iterator_explain, hr_status, hr_iterator, char **, hr_error *);
RELEASED(hr_iterator_trace, hr_status, hr_iterator, char **, hr_error *);
RELEASED(hr_iterator_notices, hr_status, hr_iterator, char **, hr_error *);
RELEASED(hr_iterator_close, hr_status, hr_iterator);
RELEASED(hr_iterator_free, hr_status, hr_iterator);
RELEASED(hr_batch_column, hr_status, const hr_batch *, const char *, const char *, hr_view *,
         hr_error *);
RELEASED(hr_batch_value, hr_status, const hr_batch *, const char *, int64_t, const char *, hr_view
         *, hr_error *);
RELEASED(hr_type_schema, hr_status, const char *, int32_t, struct ArrowSchema *, hr_error *);
RELEASED(hr_dataset_from_plan_with_functions, hr_status, const char *, const hr_function *, int64_t,
         hr_dataset *, hr_error *);
RELEASED(hr_call_emit, hr_status, hr_call *, const char *, int64_t, const void *const *, int64_t,
         hr_error *);
RELEASED(hr_call_emit_rows, hr_status, hr_call *, const char *, const struct ArrowArray *, hr_error
         *);
RELEASED(hr_call_emit_dataset, hr_status, hr_call *, hr_dataset, hr_error *);
RELEASED(hr_memory_usage, hr_status, int64_t *, int64_t *);
RELEASED(hr_memory_set_pin_hook, hr_status, const hr_pin_hook *, hr_error *);
RELEASED(hr_memory_hold, hr_status, const void *, void **, size_t *);
RELEASED(hr_memory_unhold, hr_status, void *);
RELEASED(hr_storage_claim, hr_status, const char *);
RELEASED(hr_storage_next, hr_status, int32_t, uint64_t *, char **);
RELEASED(hr_storage_answer, hr_status, uint64_t, const char *, const void *, size_t);
RELEASED(hr_iterator_next_event, hr_status, hr_iterator, int32_t, hr_event *);
RELEASED(hr_iterator_allow, hr_status, hr_iterator, int64_t, int32_t, int64_t, int32_t,
         hr_progress *, hr_error *);
RELEASED(hr_iterator_waited, hr_status, hr_iterator, double);
RELEASED(hr_worker_next, hr_status, hr_worker, int32_t, hr_task *, hr_error *);
RELEASED(hr_worker_emit, hr_status, hr_worker, const char *, const struct ArrowArray *, double,
         hr_error *);
RELEASED(hr_worker_emit_dataset, hr_status, hr_worker, hr_dataset, int64_t, hr_error *);
RELEASED(hr_worker_fail, hr_status, hr_worker, hr_status, const char *, int64_t, int32_t);
RELEASED(hr_worker_end, hr_status, hr_worker);
RELEASED(hr_worker_used, hr_status, hr_worker, double, double);
RELEASED(hr_worker_accesses, hr_status, hr_worker, const char *, int32_t);
RELEASED(hr_worker_free, hr_status, hr_worker);
RELEASED(hr_json_items, hr_status, const char *, char **, size_t *, hr_error *);
RELEASED(hr_json_string, hr_status, const char *, char **, size_t *, hr_error *);
RELEASED(hr_states_merge, hr_status, const char *, char **, hr_error *);

SIZE(hr_error, 4096);
FIELD(hr_error, token, 0);
FIELD(hr_error, message, 8);

SIZE(hr_batch, 136);
FIELD(hr_batch, array, 0);
FIELD(hr_batch, type, 80);
FIELD(hr_batch, elements, 88);
FIELD(hr_batch, batched, 96);
FIELD(hr_batch, notices, 100);
FIELD(hr_batch, byte_booleans, 104);

SIZE(hr_view, 144);
FIELD(hr_view, dtype, 0);
FIELD(hr_view, values, 8);
FIELD(hr_view, count, 16);
FIELD(hr_view, rank, 24);
FIELD(hr_view, shape, 32);
FIELD(hr_view, text_offsets, 96);
FIELD(hr_view, list_offsets, 104);

SIZE(hr_call, 208);
FIELD(hr_call, arguments, 0);
FIELD(hr_call, position, 136);
FIELD(hr_call, seeds, 144);
FIELD(hr_call, state, 152);
FIELD(hr_call, release_state, 160);
FIELD(hr_call, id, 168);

SIZE(hr_progress, 48);
FIELD(hr_progress, taken, 0);
FIELD(hr_progress, made, 8);
FIELD(hr_progress, ended, 16);
FIELD(hr_progress, full, 20);

SIZE(hr_function, 16);
FIELD(hr_function, callback, 0);
FIELD(hr_function, context, 8);

SIZE(hr_pin_hook, 64);
FIELD(hr_pin_hook, pin, 0);
FIELD(hr_pin_hook, unpin, 8);
FIELD(hr_pin_hook, context, 16);
FIELD(hr_pin_hook, max_bytes, 24);

SIZE(hr_event, 56);
FIELD(hr_event, worker, 0);
FIELD(hr_event, slot, 8);
FIELD(hr_event, token, 16);

SIZE(hr_task, 176);
FIELD(hr_task, arguments, 0);
FIELD(hr_task, skip, 136);
FIELD(hr_task, seeds, 144);
FIELD(hr_task, width, 152);

int main(void) {
  hr_status in_order[] = {HR_OK,         HR_END,            HR_TIMEOUT,            HR_PLAN_ERROR,
                          HR_DATA_ERROR, HR_STATE_ERROR,    HR_MEMORY_LIMIT_ERROR, HR_FUNCTION_ERROR,
                          HR_CLOSED,     HR_INTERNAL_ERROR, HR_INVALID,            HR_FORKED};
  for (size_t i = 0; i < sizeof in_order / sizeof *in_order; i++) EQUAL(in_order[i], i);
  EQUAL(hr_abi_version(), HR_ABI_VERSION);
}
