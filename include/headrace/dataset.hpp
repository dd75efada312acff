// Datasets and their operators. The manual's page "Sources and operators" gives their meaning.
#ifndef HEADRACE_DATASET_HPP
#define HEADRACE_DATASET_HPP

#include "expr.hpp"
#include "function.hpp"
#include "iterator.hpp"

namespace headrace {

// As "num_parallel_calls" or a size to prefetch, it leaves the choice to the library.
constexpr int64_t autotune = -1;

// An immutable description. Copies are cheap, and any thread may use one.
class Dataset {
 public:
  // Returns the dataset for one element, in interleave and flat_map.
  using Opener = std::function<Dataset(const Call &)>;

  explicit Dataset(hr_dataset taken)
      : handle_(new hr_dataset(taken), [](const hr_dataset *handle) {
          hr_dataset_free(*handle);
          delete handle;
        }) {
    for (const Json &warning : describe()["warnings"].items()) detail::warn(warning.as<std::string>());
  }

  // Any source, or any step on `inputs`, by its name in a plan.
  static Dataset step(const std::string &op, const Options &arguments, const std::vector<Dataset> &inputs = {}) {
    return from_json(plan(op, arguments, inputs));
  }

  // The same for a step that calls a function. A "name" among the arguments is the function's.
  static Dataset step(const std::string &op, const Options &arguments, const std::vector<Dataset> &inputs, detail::Body body) {
    Json name = arguments["name"];
    Json named = Options{{"slot", 0}, {"name", name.is_null() ? Json("function") : name}}.object();
    auto kept = std::make_unique<detail::Body>(std::move(body));
    hr_function function = {detail::run_body, kept.get()};
    hr_dataset made;
    detail::call(hr_dataset_from_plan_with_functions, plan(op, arguments.without("name").with({{"function", named}}), inputs).c_str(),
                 &function, 1, &made);
    return keeping(made, std::move(kept));
  }

  // Takes a handle, and keeps an object alive for as long as the library may use it.
  template <class T>
  static Dataset keeping(hr_dataset taken, std::unique_ptr<T> lent) {
    hr_dataset_on_release(taken, [](void *object) { delete static_cast<T *>(object); }, lent.release());
    return Dataset(taken);
  }

  static Dataset from_json(const std::string &plan) {
    hr_dataset made;
    detail::call(hr_dataset_from_plan, plan.c_str(), &made);
    return Dataset(made);
  }
  std::string to_json() const { return detail::text(hr_dataset_to_plan, handle()); }

  // ---- Running. The options are those of hr_iterator_open.

  // Each epoch has its own order and draws, and the same number gives the same again.
  Iterator epoch(int64_t number, const Options &options = {}) const { return open(options.with({{"epoch", number}})); }
  Iterator resume(const std::string &state, const Options &options = {}) const {
    return open(options.with({{"state", state}}));
  }

  // Counts the records in a reader's files and stores the counts beside them, which spares
  // split_by_rank a scan. Returns each file's count.
  std::map<std::string, int64_t> write_index() const { return then("count_records", {{"write_index", true}}).counts_of_files(); }

  // These write the elements to a folder, in order, and return each file's count. They take "rows_per_file",
  // "overwrite" and "progress". Parquet also takes "compression", and tokens take "column" and "dtype".
  std::map<std::string, int64_t> write_parquet(const std::string &folder, const Options &options = {}) const {
    return then("write_parquet", {{"folder", folder}}, options).counts_of_files();
  }
  std::map<std::string, int64_t> write_webdataset(const std::string &folder, const Options &options = {}) const {
    return then("write_webdataset", {{"folder", folder}}, options).counts_of_files();
  }
  std::map<std::string, int64_t> write_tokens(const std::string &folder, const Options &options = {}) const {
    return then("write_tokens", {{"folder", folder}}, options).counts_of_files();
  }

  // Python's describe(): one pass for the statistics of every column. Their values go into expressions as they are, as in
  // col("site").lookup(summary["columns"]["site"]["vocabulary"]). The option is "max_vocabulary".
  Json describe_columns(const Options &options = {}) const {
    Json summary;
    for (const Batch &batch : then("describe", options).epoch(0)) summary = Json::raw(batch.strings()[0]);
    return summary;
  }

  // ---- What is known without a run

  Json describe() const { return Json::raw(detail::text(hr_dataset_describe, handle())); }
  // Nothing if it is unknown or infinite.
  std::optional<int64_t> size() const {
    int64_t length = describe()["length"].as<int64_t>();
    return length < 0 ? std::nullopt : std::optional<int64_t>(length);
  }
  std::vector<std::string> class_names() const {
    std::vector<std::string> names;
    for (const Json &name : describe()["class_names"].items()) names.push_back(name.as<std::string>());
    return names;
  }
  hr_dataset handle() const { return *handle_; }

  // ---- Changing elements

  Dataset map(const Expr &expressions, const Options &options = {}) const {
    return then("map", {{"expressions", expressions.json()}}, options);
  }
  Dataset with_columns(const std::vector<NamedExpr> &columns) const { return map(detail::named("with_columns", columns)); }
  Dataset select(std::initializer_list<std::string> names) const { return select(std::vector<std::string>(names)); }
  Dataset select(const std::vector<std::string> &names) const { return then("select", {{"names", names}}); }
  Dataset drop(std::initializer_list<std::string> names) const { return drop(std::vector<std::string>(names)); }
  Dataset drop(const std::vector<std::string> &names, const Options &options = {}) const { return then("drop", {{"names", names}}, options); }
  // Each old name with its new one: rename({{"y", "label"}}).
  Dataset rename(const Options &mapping) const { return then("rename", {{"mapping", mapping.object()}}); }
  Dataset enumerate(int64_t start = 0) const { return then("enumerate", {{"start", start}}); }

  Dataset map(Function function, const Options &options = {}) const {
    return step("map", options, {*this}, detail::body_of(std::move(function)));
  }
  Dataset random_map(Function function, const Options &options = {}) const {
    return step("random_map", options, {*this}, detail::body_of(std::move(function)));
  }
  Dataset interleave(Opener opener, const Options &options = {}) const {
    return step("interleave", options, {*this}, body_of(std::move(opener)));
  }
  Dataset flat_map(Opener opener, const Options &options = {}) const {
    return step("flat_map", options, {*this}, body_of(std::move(opener)));
  }

  // The function gets (state, element, save) for one element, and emits (state, output). The state is bytes of
  // its own, which are empty at first.
  Dataset scan(Function function, const Options &options = {}) const {
    return step("scan", options, {*this}, detail::body_of(std::move(function)));
  }

  // ---- Grouping. "by" is a column or a list of them.

  // Gives the dataset for one window. The call's column "0" holds the window's key.
  using Reducer = std::function<Dataset(const Call &, const Dataset &window)>;
  Dataset group_by_window(const Expr &key, Reducer reducer, int64_t window_size, const Options &options = {}) const {
    return map(tuple({key, col()})).reduce_windows(std::move(reducer), options.with({{"window_size", window_size}}));
  }
  Dataset group_by_window(Function key, Reducer reducer, int64_t window_size, const Options &options = {}) const {
    return step("key_by", {}, {*this}, detail::body_of(std::move(key)))
        .reduce_windows(std::move(reducer), options.with({{"window_size", window_size}}));
  }
  // The options are "shift", "stride" and "by". If the dataset is read by index, "by" is read now.
  Dataset sliding_window(int64_t size, const Options &options = {}) const {
    Dataset streamed = then("sliding_window", {{"size", size}}, options);
    if (options["by"].is_null()) return streamed;
    Dataset lengths = then("run_lengths", {{"by", options["by"]}});
    if (lengths.size() == 0) return streamed;
    std::vector<int64_t> runs;
    for (const Batch &batch : lengths.epoch(0)) {
      for (int64_t length : batch.column<int64_t>()) runs.push_back(length);
    }
    return runs.empty() ? streamed : then("sliding_window", {{"size", size}, {"runs", runs}}, options);
  }
  Dataset unique(const Options &options = {}) const { return then("unique", options); }

  // ---- Batching. A column is a name, a position in a tuple, or nullptr for a bare value.

  Dataset batch(int64_t n, const Options &options = {}) const { return then("batch", {{"n", n}}, options); }
  Dataset unbatch() const { return then("unbatch"); }
  Dataset rebatch(int64_t n, const Options &options = {}) const { return unbatch().batch(n, options); }
  Dataset rebatch(const std::vector<int64_t> &sizes, const Options &options = {}) const {
    return unbatch().then("batch_by_sizes", {{"sizes", sizes}}, options);
  }
  Dataset padded_batch(int64_t n, const Options &options = {}) const { return then("padded_batch", {{"n", n}}, options); }
  Dataset bucket_by_sequence_length(const Json &column, const std::vector<int64_t> &boundaries,
                                    const std::vector<int64_t> &batch_sizes, const Options &options = {}) const {
    return then("bucket_by_sequence_length",
                {{"column", column}, {"bucket_boundaries", boundaries}, {"bucket_batch_sizes", batch_sizes}}, options);
  }
  Dataset batch_by_budget(const Json &column, const Json &budget, const Options &options = {}) const {
    return then("batch_by_budget", {{"column", column}, {"budget", budget}}, options);
  }
  // `column` may also be a list of names, of which the first holds the tokens.
  Dataset pack(const Json &column, int64_t length, const Options &options = {}) const {
    // The library only warns of this, since stored plans may hold it.
    Json tokens = column.items().empty() ? column : column.items()[0];
    if (options["labels"].text() == "true" && options["style"].is_null() && tokens.text() == "\"input_ids\"") {
      throw PlanError(
          "pack: labels gives each token the next as its label, and a Hugging Face model would shift them again. For such a "
          "model, use the style \"hf\". For a loss of your own that takes shifted labels, use the style \"plain\".");
    }
    return then("pack", {{"column", column}, {"length", length}}, options);
  }
  // These mix the images of each batch, and make its labels soft. Class numbers need "num_classes".
  Dataset mixup(const Options &options = {}) const { return then("mixup", options); }
  Dataset cutmix(const Options &options = {}) const { return then("cutmix", options); }
  Dataset mixup_or_cutmix(const Options &options = {}) const { return then("mixup_or_cutmix", options); }

  // ---- Choosing and ordering

  Dataset filter(const Expr &condition) const { return then("filter", {{"expression", condition.json()}}); }
  Dataset filter(Function function, const Options &options = {}) const {
    return step("filter", options, {*this}, detail::body_of(std::move(function)));
  }
  Dataset take_while(const Expr &condition) const { return then("take_while", {{"expression", condition.json()}}); }
  Dataset take_while(Function function, const Options &options = {}) const {
    return step("take_while", options, {*this}, detail::body_of(std::move(function)));
  }
  Dataset take(int64_t n) const { return then("take", {{"n", n}}); }
  Dataset skip(int64_t n) const { return then("skip", {{"n", n}}); }
  Dataset shard(int64_t num_shards, int64_t index) const { return then("shard", {{"num_shards", num_shards}, {"index", index}}); }
  // Without numbers, it takes those that torchrun, mpirun or srun gives.
  Dataset split_by_rank(const Options &options = {}) const { return then("split_by_rank", options); }
  Dataset split_by_rank(int64_t rank, int64_t world_size, const Options &options = {}) const {
    return split_by_rank(options.with({{"rank", rank}, {"world_size", world_size}}));
  }
  Dataset shuffle(const Options &options = {}) const { return then("shuffle", options); }
  Dataset shuffle(int64_t buffer_size, const Options &options = {}) const {
    return then("shuffle", {{"buffer_size", buffer_size}}, options);
  }
  Dataset sample(const std::vector<double> &weights, const Options &options = {}) const {
    return then("sample", {{"weights", weights}}, options);
  }
  Dataset repeat(int64_t count = -1) const { return then("repeat", {{"count", count}}); }
  Dataset repeat_each(int64_t n) const { return then("repeat_each", {{"n", n}}); }
  Dataset concatenate(const Dataset &other) const { return step("concatenate", {}, {*this, other}); }
  std::vector<Dataset> random_split(const std::vector<double> &fractions, int64_t seed, const Options &options = {}) const {
    std::vector<Dataset> parts;
    do {
      parts.push_back(then("random_split", {{"fractions", fractions}, {"seed", seed}, {"index", parts.size()}}, options));
    } while (parts.size() < fractions.size());
    return parts;
  }

  // ---- How it runs

  Dataset cache(const Options &options = {}) const { return then("cache", options); }
  Dataset prefetch(int64_t buffer_size = autotune) const { return then("prefetch", {{"buffer_size", buffer_size}}); }
  // -1 is no limit.
  Dataset ignore_errors(int64_t max_errors = 100) const { return then("ignore_errors", {{"max_errors", max_errors}}); }
  // "seed", "threads", "memory_limit" in bytes, "optimize", "trace", and "local_copy" with "local_copy_limit" in bytes.
  Dataset with_options(const Options &options) const { return then("with_options", options); }

 private:
  static std::string plan(const std::string &op, const Options &arguments, const std::vector<Dataset> &inputs) {
    std::vector<Json> steps, ids;
    for (const Dataset &input : inputs) {
      ids.emplace_back(std::to_string(ids.size()));
      steps.push_back(Options{{"op", "dataset"}, {"id", ids.back()}, {"handle", input.handle()}}.object());
    }
    steps.push_back(arguments.with({{"op", op}, {"inputs", ids.empty() ? Json() : Json(ids)}}).object());
    return Options{{"version", 1}, {"steps", steps}}.object().text();
  }

  static detail::Body body_of(Opener opener) {
    return [opener = std::move(opener)](const Call &call) {
      return detail::call(hr_call_emit_dataset, call.handle(), opener(call).handle());
    };
  }

  Dataset reduce_windows(Reducer reducer, const Options &options) const {
    return step("group_by_window", options, {*this}, body_of([reducer = std::move(reducer)](const Call &call) {
      return reducer(call, step("group", {{"handle", call.column<int64_t>("1")[0]}}));
    }));
  }

  Dataset then(const std::string &op, const Options &own = {}, const Options &given = {}) const {
    return step(op, own.with(given), {*this});
  }

  // Runs a step that yields {"file", "records"}.
  std::map<std::string, int64_t> counts_of_files() const {
    std::map<std::string, int64_t> counts;
    for (const Batch &batch : epoch(0)) {
      const int64_t *records = batch.column<int64_t>("records").data();
      for (std::string_view file : batch.strings("file")) counts.emplace(file, *records++);
    }
    return counts;
  }

  Iterator open(const Options &options) const {
    hr_iterator made;
    detail::call(hr_iterator_open, handle(), Options{{"byte_booleans", true}}.with(options).object().text().c_str(), &made);
    return Iterator(made);
  }

  std::shared_ptr<const hr_dataset> handle_;
};

}  // namespace headrace

#endif
