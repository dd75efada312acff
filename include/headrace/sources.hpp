// Where datasets begin. The manual's page "Formats" gives each reader's options.
#ifndef HEADRACE_SOURCES_HPP
#define HEADRACE_SOURCES_HPP

#include "dataset.hpp"

namespace headrace {

inline Dataset range(int64_t start, int64_t stop, int64_t step = 1) {
  return Dataset::step("range", {{"start", start}, {"stop", stop}, {"step", step}});
}
inline Dataset range(int64_t stop) { return range(0, stop); }

// ---- Files. `paths` is a path, URL, glob, brace range or folder, or a list of them.

namespace detail {

inline Dataset read(const std::string &op, const Json &paths, const Options &options) {
  return Dataset::step(op, options.with({{"paths", paths.is_list() ? paths : Json(std::vector<Json>(1, paths))}}));
}

}  // namespace detail

#define HEADRACE_READER(op) \
  inline Dataset op(const Json &paths, const Options &options = {}) { return detail::read(#op, paths, options); }
HEADRACE_READER(list_files)
HEADRACE_READER(read_arrow)
HEADRACE_READER(read_csv)
HEADRACE_READER(read_json)
HEADRACE_READER(read_jsonl)
HEADRACE_READER(read_megatron)
HEADRACE_READER(read_npy)
HEADRACE_READER(read_parquet)
HEADRACE_READER(read_text)
HEADRACE_READER(read_tfrecord)
HEADRACE_READER(read_webdataset)
#undef HEADRACE_READER

inline Dataset read_tokens(const Json &paths, int64_t seq_len, const std::string &dtype, const Options &options = {}) {
  return detail::read("read_tokens", paths, options.with({{"seq_len", seq_len}, {"dtype", dtype}}));
}

inline Dataset read_audio_folder(const Json &root, const Options &options = {}) {
  return Dataset::step("read_audio_folder", options.with({{"root", root}}));
}
inline Dataset read_image_folder(const Json &root, const Options &options = {}) {
  return Dataset::step("read_image_folder", options.with({{"root", root}}));
}

inline Dataset read_coco(const Json &json, const Json &root, const Options &options = {}) {
  return Dataset::step("read_coco", options.with({{"paths", std::vector<Json>{json, root}}}));
}

// Entries of read_tfrecord's list of "features".
inline Json fixed_len_feature(const std::string &name, const std::vector<int64_t> &shape, const std::string &dtype,
                              const Json &default_value = nullptr) {
  return Options{{"name", name}, {"dtype", dtype}, {"shape", shape}, {"default", default_value}}.object();
}
inline Json var_len_feature(const std::string &name, const std::string &dtype) {
  return Options{{"name", name}, {"dtype", dtype}, {"var_len", true}}.object();
}

// ---- The program's own data

inline Dataset from_tensor_slices(Rows rows) {
  auto kept = std::make_unique<Rows>(std::move(rows));
  hr_dataset made;
  detail::call(hr_dataset_from_buffers, kept->type().text().c_str(), kept->size(), kept->buffers().data(),
               int64_t(kept->buffers().size()), &made);
  return Dataset::keeping(made, std::move(kept));
}

// The function emits a row for each index in the int64 column "value".
inline Dataset from_sequence(int64_t length, Function function, const Options &options = {}) {
  return Dataset::step("from_sequence", options.with({{"length", length}}), {}, detail::body_of(std::move(function)));
}

inline Dataset from_generator(Generator generator, const Options &options = {}) {
  return Dataset::step("from_generator", options, {}, [generator = std::move(generator)](const Call &call) -> hr_status {
    return generator(call) ? HR_OK : HR_END;
  });
}

// Moves a stream in, unless it throws. The dataset can be run once.
inline Dataset from_arrow(ArrowArrayStream *stream) {
  hr_dataset made;
  detail::call(hr_dataset_from_arrow_stream, stream, &made);
  return Dataset(made);
}

// Moves a record batch in, unless it throws. It is read by index. The schema stays the caller's.
inline Dataset from_arrow(const ArrowSchema *schema, ArrowArray *batch) {
  auto kept = std::make_unique<Batch>();
  hr_dataset made;
  detail::call(hr_dataset_from_arrow, schema, &batch, 1, &made);
  hr_batch moved = {};
  moved.array = std::exchange(*batch, {});
  *kept = Batch(moved);
  return Dataset::keeping(made, std::move(kept));
}

// ---- Several datasets

// Gives tuples or, with a list of "names", dicts.
inline Dataset zip(const std::vector<Dataset> &datasets, const Options &options = {}) {
  if (datasets.empty()) throw PlanError("zip: it was given no datasets");
  return Dataset::step("zip", options, datasets);
}

inline Dataset sample_from_datasets(const std::vector<Dataset> &datasets, const Options &options = {}) {
  if (datasets.empty()) throw PlanError("sample_from_datasets: it was given no datasets");
  return Dataset::step("sample_from_datasets", options, datasets);
}

// Takes each element from the dataset whose number `choices` gives next.
inline Dataset choose_from_datasets(std::vector<Dataset> datasets, const Dataset &choices, const Options &options = {}) {
  datasets.push_back(choices);
  return Dataset::step("choose_from_datasets", options, datasets);
}

}  // namespace headrace

#endif
