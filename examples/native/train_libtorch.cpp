// Trains a small convolutional network with LibTorch: train_libtorch FOLDER [EPOCHS].
// FOLDER holds train-*.tar and test-*.tar, with labels from 0 to 9, as examples/shards.py writes.
#include <torch/torch.h>

#include <headrace.hpp>
#include <iostream>

namespace hr = headrace;
namespace nn = torch::nn;

// Wraps a column without a copy. The tensor keeps the batch alive, as autograd needs it to.
template <class T>
torch::Tensor tensor_of(const std::shared_ptr<hr::Batch> &batch, const std::string &name) {
  hr::View<T> view = batch->column<T>(name);
  return torch::from_blob(view.data(), view.shape(), [batch](void *) {}, torch::dtype<T>());
}

hr::Dataset batched(const hr::Dataset &samples, const hr::Expr &image) {
  return samples.map(hr::dict({{"x", image.normalize(0.3, 0.4, {{"layout", "CHW"}})}, {"y", hr::col("cls")}})).batch(32);
}

// Returns the percentage of right guesses. It learns if it is given an optimizer.
double run_epoch(nn::Sequential &model, hr::Iterator batches, torch::optim::Optimizer *optimizer) {
  torch::AutoGradMode gradients(optimizer != nullptr);
  torch::Device device = model->parameters()[0].device();
  double right = 0, seen = 0;
  for (hr::Batch &next : batches) {
    auto batch = std::make_shared<hr::Batch>(std::move(next));
    torch::Tensor labels = tensor_of<int64_t>(batch, "y").to(device);
    torch::Tensor scores = model->forward(tensor_of<float>(batch, "x").to(device));
    if (optimizer) {
      optimizer->zero_grad();
      nn::functional::cross_entropy(scores, labels).backward();
      optimizer->step();
    }
    right += scores.argmax(1).eq(labels).sum().item<double>();
    seen += batch->rows();
  }
  return 100 * right / seen;
}

int main(int argc, char **argv) try {
  if (argc < 2) throw std::invalid_argument("Give a folder of shards: train_libtorch FOLDER [EPOCHS]");
  std::filesystem::path folder = argv[1];
  int epochs = argc > 2 ? std::stoi(argv[2]) : 10;

  hr::Expr image = hr::col("jpg").decode_image({{"mode", "L"}}).resize({16, 16});
  hr::Dataset shuffled = hr::read_webdataset(folder / "train-*.tar", {{"shuffle_files", true}}).shuffle(10000);
  hr::Dataset train = batched(shuffled, image.random_crop(16, {{"padding", 1}})).with_options({{"seed", 0}});
  hr::Dataset test = batched(hr::read_webdataset(folder / "test-*.tar"), image);

  torch::manual_seed(0);
  nn::Sequential model(nn::Conv2d(nn::Conv2dOptions(1, 16, 3).padding(1)), nn::ReLU(), nn::MaxPool2d(2),
                       nn::Conv2d(nn::Conv2dOptions(16, 32, 3).padding(1)), nn::ReLU(), nn::MaxPool2d(2),
                       nn::Flatten(), nn::Linear(32 * 4 * 4, 10));
  model->to(torch::cuda::is_available() ? torch::kCUDA : torch::kCPU);
  torch::optim::Adam optimizer(model->parameters(), 3e-3);

  std::cout.precision(3);
  for (int epoch = 0; epoch < epochs; epoch++) {
    std::cout << "Epoch " << epoch << ": " << run_epoch(model, train.epoch(epoch), &optimizer) << "% right\n";
  }
  std::cout << "Test accuracy: " << run_epoch(model, test.epoch(0), nullptr) << "%\n";
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
