// What headrace.hpp adds: ownership, exceptions, views and functions. tests/installed checks that
// each step of its builder is Python's.
#include <atomic>
#include <fstream>
#include <headrace.hpp>
#include <numeric>
#include <thread>

namespace hr = headrace;
using Numbers = std::vector<int64_t>;

#define CHECK(...) \
  if (!(__VA_ARGS__)) std::fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #__VA_ARGS__), std::exit(1)

// Whether a statement throws that type, with those words.
#define THROWS(Type, words, ...)                                            \
  CHECK([&] {                                                               \
    try {                                                                   \
      __VA_ARGS__;                                                          \
    } catch (const Type &thrown) {                                          \
      return std::string(thrown.what()).find(words) != std::string::npos;   \
    }                                                                       \
    return false;                                                           \
  }())

static Numbers all(hr::Iterator run) {
  Numbers seen;
  for (const hr::Batch &batch : run) {
    for (int64_t value : batch.column<int64_t>()) seen.push_back(value);
  }
  return seen;
}

static Numbers all(const hr::Dataset &dataset) { return all(dataset.epoch(0)); }

static void epochs_differ_and_a_state_resumes() {
  hr::Dataset shuffled = hr::range(100).shuffle().batch(10);
  Numbers third = all(shuffled.epoch(3));
  CHECK(third == all(shuffled.epoch(3)) && third != all(shuffled.epoch(4)));
  CHECK(third == all(hr::Dataset::from_json(shuffled.to_json()).epoch(3)));
  CHECK(shuffled.size() == 10 && !shuffled.repeat().size());

  hr::Iterator run = shuffled.epoch(3);
  for (int i = 0; i < 3; i++) run.next();
  CHECK(shuffled.resume(run.state()).epoch() == 3);
  CHECK(all(shuffled.resume(run.state(1))) == Numbers(third.begin() + 20, third.end()));
  CHECK(run.origins().items().at(0)["record"].as<int64_t>() == third[20]);
  THROWS(hr::StateError, "step 2", hr::range(100).batch(10).resume(run.state()));
  CHECK(all(hr::range(100).shuffle().batch(7).resume(run.state())) == Numbers(third.begin() + 30, third.end()));
  THROWS(hr::StateError, "not a Headrace state", shuffled.resume(""));
  THROWS(hr::StateError, "not a Headrace state", shuffled.resume(run.state().substr(0, 50)));
}

static void a_step_that_is_used_twice_is_written_once() {
  hr::Dataset shuffled = hr::range(50).shuffle();
  hr::Dataset twice = hr::zip({shuffled, shuffled.skip(0)}).map(hr::col(0) - hr::col(1));
  CHECK(all(hr::Dataset::from_json(twice.to_json())) == Numbers(50, 0));
}

static void mistakes_throw_where_they_are_made() {
  THROWS(hr::PlanError, "batch", hr::range(3).batch(0));
  THROWS(hr::PlanError, "shift them again", hr::range(3).pack("input_ids", 4, {{"labels", true}}));
  THROWS(hr::PlanError, "drop_remaindr", hr::range(3).batch(2, {{"drop_remaindr", true}}));
  THROWS(hr::PlanError, "UTF-8", hr::col("\xff"));
  THROWS(hr::PlanError, "UTF-8", hr::col("\xe2\x82"));
  THROWS(hr::PlanError, "no datasets", hr::zip({}));
  THROWS(hr::PlanError, "same number", hr::Rows::tuple({Numbers(2), Numbers(3)}));
  THROWS(hr::PlanError, "whole number", hr::Rows(Numbers(5), {2}));
  THROWS(hr::PlanError, "cannot hold", hr::from_tensor_slices(Numbers(2)).to_json());
}

static void text_stays_text() {
  std::string awkward = "\"\\ ,:]} \n\x01 caf\xc3\xa9 \xe2\x82\xac \xf0\x9f\x8c\x8a <&>";
  CHECK(hr::Json(awkward).as<std::string>() == awkward);
  hr::Json element = hr::range(1).map(hr::dict({{awkward, hr::col()}})).describe()["element"];
  CHECK(element["dict"].items().at(0).items().at(0).as<std::string>() == awkward);
  CHECK(hr::Json::raw(" [ ] ").items().empty() && hr::Json::raw("{}")["x"].is_null());
  CHECK(hr::Json(std::string("a\0b", 3)).as<std::string>() == std::string("a\0b", 3));
  THROWS(hr::Error, "not a list or an object", hr::Json::raw("[1, ").items());
  THROWS(hr::Error, "not of the type", hr::Json(1.5).as<int>());
}

static void views_are_typed_and_outlive_the_run() {
  std::vector<float> pixels(12);
  std::iota(pixels.begin(), pixels.end(), 0.0f);
  hr::Rows rows = hr::Rows::dict({{"x", hr::Rows::borrow(pixels.data(), 12, {2, 3})},
                                  {"word", std::vector<std::string>{"mill", ""}},
                                  {"ids", std::vector<std::vector<int32_t>>{{7}, {8, 9}}},
                                  {"pair", hr::Rows::tuple({std::vector<bool>{false, true}, Numbers{4, 5}})}});
  hr::Batch batch = *hr::from_tensor_slices(rows).batch(2).epoch(0).next();
  hr::View<float> x = batch.column<float>("x");
  CHECK(batch.batched() && batch.rows() == 2 && x.shape() == Numbers{2, 2, 3} && x.size() == 12);
  CHECK(x.at(1, 0, 2) == 8 && x.row(1).row(1)[0] == 9 && batch.value<float>("x", 1).at(1, 1) == 10);
  CHECK(batch.strings("word") == std::vector<std::string_view>{"mill", ""});
  hr::Ragged<int32_t> ids = batch.ragged<int32_t>("ids");
  CHECK(ids.size() == 2 && ids[1].size() == 2 && ids[1][1] == 9 && ids.values().size() == 3);
  CHECK(batch.column<bool>("pair/0")[1] && batch.value<int64_t>("pair/1", 1).at() == 5);
  x[0] = 99;
  CHECK(pixels[0] == 0);

  THROWS(hr::PlanError, "holds float32", batch.column<double>("x"));
  THROWS(hr::PlanError, "ragged()", batch.column<int32_t>("ids"));
  THROWS(hr::PlanError, "column()", batch.ragged<float>("x"));
  THROWS(hr::PlanError, "not strings", batch.strings("x"));
  THROWS(std::out_of_range, "outside", x.at(2, 0, 0));
  THROWS(std::out_of_range, "each axis", x.at(0));
  THROWS(std::out_of_range, "outside", ids[2]);
  hr::Batch taken = std::move(batch);
  THROWS(hr::Error, "moved", batch.column<float>("x"));
}

struct Unlucky : std::runtime_error {
  using runtime_error::runtime_error;
};

static void negate(const hr::Call &call) {
  Numbers results;
  for (int64_t x : call.column<int64_t>()) results.push_back(x == 2 ? throw Unlucky("two") : -x);
  call.emit(std::move(results));
}

static void a_functions_exception_arrives_as_itself_or_is_skipped() {
  hr::Dataset negated = hr::range(4).map(negate, {{"name", "negate"}, {"num_parallel_calls", hr::autotune}});
  hr::Iterator run = negated.epoch(0, {{"chunk_rows", 1}});
  CHECK(run.next() && run.next());
  THROWS(Unlucky, "two", run.next());
  CHECK(all(std::move(run)) == Numbers{-3});

  std::string warned;
  hr::set_warning_handler([&](const std::string &message) { warned += message; });
  CHECK(all(negated.ignore_errors()) == Numbers{0, -1, -3});
  hr::set_warning_handler(nullptr);
  CHECK(warned.find("in map(negate): two") != warned.npos);
  THROWS(hr::PlanError, "no column",
         all(hr::range(4).map([](const hr::Call &call) { call.column<int64_t>("x"); }).ignore_errors()));
}

template <class Exception>
static hr::Dataset struck_by(Exception exception) {
  auto copy = [exception](const hr::Call &call) {
    for (int64_t x : call.column<int64_t>()) call.emit(Numbers{x == 2 ? throw exception : x});
  };
  return hr::range(4).map(copy).ignore_errors();
}

static void a_fault_of_the_host_is_never_skipped() {
  THROWS(std::bad_alloc, "", all(struck_by(std::bad_alloc())));
  THROWS(std::system_error, "open", all(struck_by(std::system_error(EMFILE, std::generic_category(), "open"))));
  THROWS(std::system_error, "read", all(struck_by(std::system_error(ESTALE, std::system_category(), "read"))));
  THROWS(hr::DataError, "store", all(struck_by(hr::DataError("the store is down", true))));
  auto wrapping = [](const hr::Call &) {
    try {
      throw std::bad_alloc();
    } catch (const std::bad_alloc &) {
      std::throw_with_nested(Unlucky("wrapped"));
    }
  };
  THROWS(Unlucky, "wrapped", all(hr::range(4).map(wrapping).ignore_errors()));
  CHECK(all(struck_by(std::system_error(ENOENT, std::generic_category()))) == Numbers{0, 1, 3});
}

static void functions_are_sources_and_steps() {
  hr::Dataset counted = hr::from_generator([](const hr::Call &call) {
    call.emit(Numbers{call.state<int64_t>(call.position())++});
    return call.position() < 5;
  });
  hr::Dataset odd = counted.filter([](const hr::Call &call) {
    for (int64_t x : call.column<int64_t>()) call.emit(std::vector<bool>{x % 2 == 1});
  });
  CHECK(all(odd) == Numbers{1, 3, 5});
  CHECK(all(odd.repeat().take_while(hr::col() != 3)) == Numbers{1});
  CHECK(all(counted.take_while([](const hr::Call &call) {
          for (int64_t x : call.column<int64_t>()) {
            if (x == 4) throw std::runtime_error("after the stop");
            call.emit(std::vector<bool>{x != 3});
          }
        })) == Numbers{0, 1, 2});
  auto twice = [](const hr::Call &call) { return hr::from_tensor_slices(Numbers(2, call.column<int64_t>()[0])); };
  CHECK(all(odd.flat_map(twice)) == Numbers{1, 1, 3, 3, 5, 5});
  CHECK(all(odd.interleave(twice, {{"cycle_length", 2}})) == Numbers{1, 3, 1, 3, 5, 5});
  auto batched = [](const hr::Call &, const hr::Dataset &window) { return window.batch(2); };
  auto parity = [](const hr::Call &call) {
    for (int64_t x : call.column<int64_t>()) call.emit(Numbers{x % 2});
  };
  CHECK(all(counted.group_by_window(hr::col() % 2, batched, 2)) == Numbers{0, 2, 1, 3, 4, 5});
  CHECK(all(counted.group_by_window(parity, batched, 2)) == Numbers{0, 2, 1, 3, 4, 5});
  hr::Dataset sums = hr::range(5).scan([](const hr::Call &call) {
    std::string state(call.strings("0")[0]);
    int64_t sum = (state.empty() ? 0 : std::stoll(state)) + call.column<int64_t>("1")[0];
    call.emit(hr::Rows::tuple({hr::Rows(std::vector<std::string>{std::to_string(sum)}, "bytes"), Numbers{sum}}));
  });
  hr::Iterator summing = sums.epoch(0, {{"chunk_rows", 1}});
  for (int i = 0; i < 3; i++) summing.next();
  CHECK(all(sums) == Numbers{0, 1, 3, 6, 10} && all(sums.resume(summing.state())) == Numbers{6, 10});
  CHECK(all(hr::from_sequence(5, negate).skip(3)) == Numbers{-3, -4});

  hr::Dataset noise = hr::range(40).random_map([](const hr::Call &call) {
    for (int64_t i = 0; i < call.rows(); i++) call.emit(Numbers{int64_t(call.rng(i)())});
  });
  CHECK(all(noise) == all(noise.epoch(0, {{"chunk_rows", 1}})) && all(noise) != all(noise.epoch(1)));

  hr::Dataset growing = hr::from_sequence(3, [](const hr::Call &call) {
    for (int64_t i : call.column<int64_t>()) call.emit(hr::Rows(Numbers(i + 1, i + 1), {i + 1}));
  });
  CHECK(all(growing.padded_batch(3)) == Numbers{1, 0, 0, 2, 2, 0, 3, 3, 3});
}

static void a_function_lives_as_long_as_any_run_of_it() {
  auto captured = std::make_shared<int64_t>(7);
  hr::Iterator run = hr::range(1).map([captured](const hr::Call &call) { call.emit(Numbers{*captured}); }).take(1).epoch(0);
  CHECK(captured.use_count() == 2 && all(std::move(run)) == Numbers{7});
  CHECK(captured.use_count() == 1);
}

static void a_wait_ends_at_its_timeout_or_a_close() {
  std::atomic<bool> stuck(true);
  hr::Iterator run = hr::range(1).map([&](const hr::Call &call) {
    while (stuck) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    call.emit(Numbers{0});
  }).epoch(0);
  hr::Batch batch;
  CHECK(run.next_for(std::chrono::milliseconds(2), batch) == HR_TIMEOUT);
  std::thread closer([&] { run.close(); });
  THROWS(hr::ClosedError, "closed", run.next());
  stuck = false;
  closer.join();
}

static void arrow_goes_out_and_in() {
  ArrowArrayStream stream;
  hr::range(5).batch(2).epoch(0).export_to(&stream);
  CHECK(all(hr::from_arrow(&stream)) == Numbers{0, 1, 2, 3, 4} && !stream.release);

  ArrowArray array;
  ArrowSchema schema;
  hr::range(3).batch(3).epoch(0).next().value().export_to(&array, &schema);
  hr::Dataset table = hr::from_arrow(&schema, &array);
  schema.release(&schema);
  CHECK(!array.release && all(table.repeat(2)) == Numbers{0, 1, 2, 0, 1, 2});
}

static void ranks_come_from_the_environment_and_files_can_be_indexed() {
  setenv("RANK", "1", 1), setenv("WORLD_SIZE", "3", 1);
  CHECK(all(hr::range(7).split_by_rank()) == Numbers{1, 4});

  std::string folder = std::filesystem::temp_directory_path() / "headrace-XXXXXX";
  CHECK(mkdtemp(folder.data()));
  std::ofstream(folder + "/lines.txt") << "a\nb\nc\n";
  std::map<std::string, int64_t> counts = hr::read_text(folder).write_index();
  CHECK(hr::range(5).write_parquet(folder + "/parquet", {{"rows_per_file", 2}}).size() == 3);
  CHECK(all(hr::read_parquet(folder + "/parquet").map(hr::col("value"))) == Numbers{0, 1, 2, 3, 4});
  CHECK(hr::range(3).write_webdataset(folder + "/tar").begin()->second == 3);
  CHECK(all(hr::read_webdataset(folder + "/tar").map(hr::col("value"))) == Numbers{0, 1, 2});
  CHECK(hr::read_tokens(folder + "/lines.txt", 2, "uint8").write_tokens(folder + "/tokens").begin()->second == 3);
  CHECK(std::filesystem::remove_all(folder) > 2 && counts.size() == 1 && counts.begin()->second == 3);
}

static void a_summary_goes_into_expressions() {
  hr::Dataset rows = hr::range(1, 6).map(hr::dict({{"x", hr::col() % 3}}));
  hr::Json x = rows.describe_columns()["columns"]["x"];
  CHECK(x["count"].as<int64_t>() == 5 && x["mean"].as<double>() == 1.2);
  CHECK(all(rows.map(hr::col("x").lookup(x["vocabulary"]) + x["max"])) == Numbers{2, 3, 4, 2, 3});
}

static void the_states_of_lanes_merge_and_resume_in_another_world() {
  auto share = [](int64_t rank, int64_t ranks) { return hr::range(12).split_by_rank(rank, ranks, {{"lanes", 4}}).batch(4 / ranks); };
  std::vector<std::string> states;
  for (int64_t rank : {0, 1}) {
    hr::Iterator run = share(rank, 2).epoch(0);
    run.begin();
    states.push_back(run.state());
  }
  CHECK(all(share(3, 4).resume(hr::merge_states(states))) == Numbers{7, 11});
  THROWS(hr::StateError, "rank 1 is missing", hr::merge_states({states[0]}));
}

static void a_run_reports_on_itself() {
  hr::Iterator run = hr::range(50).batch(5).with_options({{"trace", true}}).epoch(0);
  CHECK(std::distance(run.begin(), run.end()) == 10);
  CHECK(run.stats()["stages"].items().at(0)["elements"].as<int64_t>() == 50);
  CHECK(run.stats()["input_wait_fraction"].as<double>() <= 1 && !run.explain().empty());
  CHECK(!hr::Json::raw(run.trace())["traceEvents"].items().empty());
  THROWS(hr::PlanError, "trace", hr::range(1).epoch(0).trace());
}

int main() {
  for (auto test : {epochs_differ_and_a_state_resumes, a_summary_goes_into_expressions,
                    the_states_of_lanes_merge_and_resume_in_another_world,
                    a_step_that_is_used_twice_is_written_once,
                    mistakes_throw_where_they_are_made, text_stays_text, views_are_typed_and_outlive_the_run,
                    a_functions_exception_arrives_as_itself_or_is_skipped, functions_are_sources_and_steps,
                    a_function_lives_as_long_as_any_run_of_it, a_wait_ends_at_its_timeout_or_a_close,
                    arrow_goes_out_and_in, ranks_come_from_the_environment_and_files_can_be_indexed,
                    a_fault_of_the_host_is_never_skipped, a_run_reports_on_itself}) {
    test();
    int64_t live, idle;
    CHECK(hr_memory_usage(&live, &idle) == HR_OK && live == 0);
  }
}
