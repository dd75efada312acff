// The datasets of twins.py, made with the C++ builder.
//
//   twins                   prints each one's name and plan
//   twins STATE BATCHES     does what relay.c does with "images". An empty STATE starts epoch 2
#include <headrace.hpp>
#include <iostream>
#include <limits>

namespace hr = headrace;
using hr::col;

static hr::Expr table_features() {
  hr::Expr key = col("key"), text = col("text");
  hr::Expr time = key.to_datetime({{"unit", "s"}}).tz_convert("Asia/Tokyo");
  hr::Expr day = key.to_datetime({{"unit", "D"}}).tz_localize("Europe/Paris", {{"ambiguous", "null"}});
  return hr::tuple({key.log(), key.exp(), key.sqrt(), key.pow(3), col("ids").multi_hot(9),
                    hr::cross_hashed({key, text}, 7, {{"hash_key", 5}}),
                    text.strip().lower().split(), text.strip("a").upper().split(","),
                    text.starts_with("a"), text.ends_with("b"), text.contains("c", {{"literal", true}}),
                    text.extract("d+", {{"group_index", 0}}),
                    time.year(), time.quarter(), time.month(), time.week(), time.day(), time.day_of_year(),
                    time.day_of_week(), time.hour(), time.minute(), time.second(), (time - day).total_seconds()});
}

static std::map<std::string, hr::Dataset> twins() {
  hr::Dataset numbers = hr::range(2, 90, 3), table = hr::read_parquet("data/train");
  hr::Dataset shards = hr::read_webdataset("shards/train-*.tar", {{"shuffle_files", true}});
  hr::Dataset ids = table.select({"id", "ids"}), shuffled = numbers.shuffle();
  hr::Expr x = col(), list = col("ids"), picture = col("jpg").decode_image();
  hr::Expr image = picture.random_resized_crop(16).random_flip().normalize({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}, {{"layout", "CHW"}});
  hr::Expr crop = picture.random_crop(8);
  std::vector<hr::Json> features = {hr::fixed_len_feature("label", {}, "int64"), hr::var_len_feature("boxes", "float32"),
                                    hr::fixed_len_feature("absent", {2}, "int64", {1, 2})};
  hr::Expr scene = hr::annotated(col("image").decode_image().random_flip(), {{"boxes", col("boxes")}}, {{"min_size", 2}});
  hr::Expr sound = col("audio").decode_audio({{"sample_rate", 8000}}).as_audio(8000).resample(6000).speed();
  std::vector<std::vector<int>> sizes = {{8, 8}, {6, 12}};
  hr::Expr voice = col("audio").decode_audio({{"sample_rate", 16000}}).gain({-6, 6});
  return {
      {"images", shards.shuffle(5).map(hr::dict({{"x", image}, {"y", col("cls")}})).repeat(2).batch(3).with_options({{"seed", 7}})},
      {"image_steps", shards.map(hr::tuple({picture.resize({20, 24}).center_crop(12), picture.random_crop(8, {{"seed", 1}}),
                                            picture.color_jitter({{"hue", 0.1}}), col("png").decode_image({{"mode", "index"}})}))},
      {"augmentations", shards.map(hr::tuple({
           picture.rand_augment({{"num_ops", 3}}).trivial_augment().auto_augment({{"policy", "svhn"}}).resize(9, {{"max_size", 10}}),
           picture.gaussian_blur(5).random_grayscale().with_probability(0.5, {{"steps", 2}}).random_solarize(128),
           picture.random_rotation(30).random_affine({0, 9}, {{"shear", 5}}).random_vertical_flip(),
           picture.pad({1, 2}, {{"padding_mode", "edge"}}).normalize(0.5, 0.2).random_erasing({{"value", "random"}})}))},
      {"masks", shards.map(hr::tuple({crop - crop, hr::stack({crop, crop}), crop - picture.random_crop(8), crop,
                                      (picture / 64).cast("uint8").as_mask().transpose({1, 0, 2}).resize(7)}))},
      {"annotated", hr::read_coco("coco/instances.json", "coco/images").map(hr::tuple({scene["image"], scene["boxes"]}))},
      {"aspects", shards.map(hr::tuple({col("jpg").image_size().aspect_bucket(sizes), picture.random_shortest_size({9, 12}).resize_to_bucket(sizes)}))},
      {"arithmetic", numbers.map(hr::tuple({x + 1, 2 - x, x * 1e-5, x / 1e16, hr::floor_div(x, 4), x % 7, -x, ~x, x & 6, x | 1,
                                            x ^ 3, x * 100.0, x.abs(), x.log1p(), x * hr::literal(2.0, "float32")}))},
      {"comparisons", numbers.map(hr::tuple({x == 5, x != 5, x < 9, x <= 8, x > 8, x >= 8, x.is_null(), x.clip(9, 20),
                                             hr::minimum(x, 9), hr::maximum(x, 9), hr::where(x > 8, x, 0),
                                             x.cast("float32") < std::numeric_limits<double>::infinity()}))},
      {"shapes", ids.map(hr::tuple({list[0], list.slice(nullptr, 2)[0].fill_null(0), list.length(), list.pad_to(12).reshape({3, 4}),
                                    col("id").one_hot(12), hr::stack({col("id"), col("id")})}))},
      {"features", table.with_columns({{"caf\xc3\xa9 \xf0\x9f\x8c\x8a<\n", col("id").bucketize({2, 4.5})},
                                       {"hashed", col("text").hash_bucket(9)},
                                       {"word", col("image")["path"].lookup({"0.jpg", "2.jpg"}, {{"default", -1}})},
                                       {"same", col("image")["bytes"] == hr::bytes("\xff\xd8 j")}})},
      {"tables", table.drop({"image"}).rename({{"id", "key"}}).map(table_features())},
      {"tokenized", table.map(hr::tuple({col("text").tokenize("model", {{"max_length", 9}}), col("text").tokenize_pair("model", col("text")),
                                         col("text").token_type_ids("model", col("text"))}))},
      {"order", numbers.filter(x % 2 == 0).take_while(x != 62).shard(2, 1).shuffle(4, {{"seed", 3}}).repeat().skip(2).take(20).enumerate(5)},
      {"ranks", shuffled.with_options({{"seed", 1}, {"threads", 2}, {"trace", true}}).split_by_rank(1, 4, {{"even", false}})},
      {"running", numbers.batch(4, {{"drop_remainder", true}}).unbatch().cache().prefetch().ignore_errors()},
      {"joins", hr::zip({shuffled, shuffled.concatenate(hr::range(3))}, {{"names", {"a", "b"}}})},
      {"mixture", hr::sample_from_datasets(numbers.random_split({0.5, 0.5}, 2), {{"weights", {3, 1}}, {"stop_on_empty_dataset", true}})},
      {"chosen", hr::choose_from_datasets(numbers.random_split({0.5, 0.5}, 2), hr::range(2).repeat()).unique()},
      {"windows", numbers.sliding_window(4, {{"shift", 2}}).rebatch({3, 1})},
      {"runs", hr::read_image_folder("photos").select({"label"}).sliding_window(2, {{"by", "label"}})},
      {"weighted", hr::range(4).random_split({0.5, 0.5}, 2, {{"stratify", {0, 1, 0, 1}}})[0].sample({1, 3}, {{"n", 9}}).shuffle(4, {{"blocks", 2}})},
      {"padded", ids.padded_batch(5, {{"padding_values", -1}})},
      {"buckets", ids.bucket_by_sequence_length("ids", {4, 8}, {3, 2, 2})},
      {"budget", ids.map(hr::concat({1, list}).mask_tokens(2, 999, {1})).batch_by_budget("input_ids", 40, {{"sort_window", 9}, {"mask", true}})},
      {"packed", ids.pack("ids", 8, {{"eos", 0}, {"strategy", "best_fit"}})},
      {"packed_hf", ids.pack("ids", 8, {{"eos", 0}, {"style", "hf"}})},
      {"packed_columns", ids.with_columns({{"labels", list}})
                             .pack({"ids", "labels"}, 8, {{"strategy", "whole"}, {"style", "hf"}, {"truncate", true}, {"boundaries", true}})},
      {"mixed", shards.repeat_each(2).map(hr::tuple({image, col("cls")})).batch(4).mixup({{"num_classes", 3}, {"alpha", 0.2}})
                    .cutmix().mixup_or_cutmix({{"label_smoothing", 0.1}})},
      {"named", hr::read_csv("photos.csv").map(col("file").read_file("photos"))},
      {"members", hr::read_webdataset("captioned.tar")
                      .map(hr::tuple({col("json").parse_json(hr::Json::raw(R"({"dict": [["score", "float32"]]})")), col("npy").decode_npy()}))},
      {"files", hr::list_files({"sales/*.csv", "train/*.arrow"})},
      {"arrow", hr::read_arrow("train", {{"columns", {"id", "text"}}})},
      {"csv", hr::read_csv("sales", {{"delimiter", ","}})},
      {"folder", hr::read_image_folder("photos")},
      {"spectrograms", hr::read_audio_folder("sounds").map(hr::tuple({
           voice.spectrogram({{"n_fft", 64}}), voice.log_mel({{"n_mels", 8}}).spec_augment({{"n_time_masks", 1}}),
           voice.whisper_features({{"padding", false}}), voice.kaldi_fbank({{"scale", 32768}})}))},
      {"sounds", hr::read_audio_folder("sounds")},
      {"json", hr::read_json("captions.json", {{"columns", {"image_id"}}, {"field", "annotations"}})},
      {"clips", hr::read_audio_folder("sounds").map(hr::tuple({sound.random_crop_audio(0.25), sound.crop_audio(0.5, {{"start", 0.125}}), sound.audio_duration()}))},
      {"jsonl", hr::read_jsonl("chats", {{"columns", {"id"}}})},
      {"megatron", hr::read_megatron("megatron/web_text_document")},
      {"npy", hr::read_npy("features")},
      {"text", hr::read_text("corpus")},
      {"tfrecord", hr::read_tfrecord("data/train-00[01].tfrecord", {{"features", features}})},
      {"tokens", hr::read_tokens("train.bin", 512, "uint16")},
  };
}

template <class T>
static void print(const hr::View<T> &view) {
  for (size_t i = 0; i < view.size() * sizeof(T); i++) std::printf("%02x", reinterpret_cast<uint8_t *>(view.data())[i]);
}

int main(int argc, char **argv) {
  if (argc == 1) {
    for (const auto &[name, dataset] : twins()) std::cout << name << ' ' << dataset.to_json() << '\n';
    return 0;
  }
  hr::Dataset images = twins().at("images");
  hr::Iterator run = *argv[1] ? images.resume(argv[1]) : images.epoch(2);
  for (int left = std::stoi(argv[2]); left > 0; left--) {
    hr::Batch batch = run.next().value();
    print(batch.column<float>("x"));
    print(batch.column<int64_t>("y"));
    std::puts("");
  }
  std::puts(run.state().c_str());
}
