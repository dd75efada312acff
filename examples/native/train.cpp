// Trains a network with one hidden layer on JPEG shards: train_cpp FOLDER [EPOCHS].
// FOLDER holds train-*.tar and test-*.tar, with labels from 0 to 9, as examples/shards.py writes.
#include <array>
#include <headrace.hpp>
#include <iostream>
#include <numeric>
#include <random>

namespace hr = headrace;

constexpr int side = 16, hidden = 48, classes = 10;

template <int Inputs, int Outputs>
class Layer {
 public:
  explicit Layer(std::mt19937 &random) {
    std::normal_distribution<float> start(0, std::sqrt(2.0f / Inputs));
    for (auto &row : weights_) std::generate(row.begin(), row.end(), [&] { return start(random); });
  }

  std::array<float, Outputs> forward(const float *x) const {
    std::array<float, Outputs> y;
    for (int o = 0; o < Outputs; o++) y[o] = std::inner_product(x, x + Inputs, weights_[o].begin(), biases_[o]);
    return y;
  }

  // Takes a step down the outputs' gradient, and returns the inputs'.
  std::array<float, Inputs> backward(const float *x, const std::array<float, Outputs> &gradient, float rate) {
    std::array<float, Inputs> passed = {};
    for (int o = 0; o < Outputs; o++) {
      biases_[o] -= rate * gradient[o];
      for (int i = 0; i < Inputs; i++) {
        passed[i] += gradient[o] * weights_[o][i];
        weights_[o][i] -= rate * gradient[o] * x[i];
      }
    }
    return passed;
  }

 private:
  std::array<std::array<float, Inputs>, Outputs> weights_;
  std::array<float, Outputs> biases_ = {};
};

class Network {
 public:
  // Learns from one image, and returns whether the guess before that was right.
  bool learn(const float *image, int64_t label, float rate) {
    auto features = first_.forward(image);
    for (float &feature : features) feature = std::max(feature, 0.0f);
    auto scores = second_.forward(features.data());
    int64_t best = std::max_element(scores.begin(), scores.end()) - scores.begin();

    float top = scores[best], sum = 0;
    for (float &score : scores) sum += score = std::exp(score - top);
    for (float &score : scores) score /= sum;
    scores.at(label) -= 1;
    auto gradient = second_.backward(features.data(), scores, rate);
    for (int h = 0; h < hidden; h++) gradient[h] *= features[h] > 0;
    first_.backward(image, gradient, rate);
    return best == label;
  }

 private:
  std::mt19937 random_{0};
  Layer<side * side, hidden> first_{random_};
  Layer<hidden, classes> second_{random_};
};

// Returns the percentage of right guesses.
double run_epoch(Network &network, hr::Iterator &batches, float rate) {
  double right = 0, seen = 0;
  for (const hr::Batch &batch : batches) {
    hr::View<float> images = batch.column<float>("x");
    hr::View<int64_t> labels = batch.column<int64_t>("y");
    for (int64_t row = 0; row < batch.rows(); row++, seen++) {
      right += network.learn(images.row(row).data(), labels[row], rate);
    }
  }
  return 100 * right / seen;
}

hr::Dataset batched(const hr::Dataset &samples, const hr::Expr &image) {
  return samples.map(hr::dict({{"x", image.normalize(0.3, 0.4)}, {"y", hr::col("cls")}})).batch(64);
}

int main(int argc, char **argv) try {
  if (argc < 2) throw std::invalid_argument("Give a folder of shards: train_cpp FOLDER [EPOCHS]");
  std::filesystem::path folder = argv[1];
  int epochs = argc > 2 ? std::stoi(argv[2]) : 10;

  hr::Expr image = hr::col("jpg").decode_image({{"mode", "L"}}).resize({side, side});
  hr::Dataset shuffled = hr::read_webdataset(folder / "train-*.tar", {{"shuffle_files", true}}).shuffle(10000);
  hr::Dataset train = batched(shuffled, image.random_crop(side, {{"padding", 1}})).with_options({{"seed", 0}});
  hr::Dataset test = batched(hr::read_webdataset(folder / "test-*.tar"), image);

  Network network;
  std::cout.precision(3);
  for (int epoch = 0; epoch < epochs; epoch++) {
    hr::Iterator batches = train.epoch(epoch);
    std::cout << "Epoch " << epoch << ": " << run_epoch(network, batches, 0.01f) << "% right\n";
    if (epoch == epochs - 1) std::cout << batches.explain() << '\n';
  }
  hr::Iterator batches = test.epoch(0);
  std::cout << "Test accuracy: " << run_epoch(network, batches, 0) << "%\n";
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
