// Headrace for C++17: headrace.h with ownership, exceptions, typed views and a plan builder.
//
//   namespace hr = headrace;
//   hr::Dataset train = hr::read_webdataset("shards/train-*.tar", {{"shuffle_files", true}})
//                           .shuffle(10000)
//                           .map(hr::dict({{"x", hr::col("jpg").decode_image().random_resized_crop(224)},
//                                          {"y", hr::col("cls")}}))
//                           .batch(256);
//   for (int epoch = 0; epoch < 10; epoch++) {
//     for (hr::Batch &batch : train.epoch(epoch)) step(batch.column<uint8_t>("x"), batch.column<int64_t>("y"));
//   }
//
// Steps and expressions have their Python names. Required arguments are parameters, and the others
// go by name in a last list. Each step is checked when it is added.
#ifndef HEADRACE_HPP
#define HEADRACE_HPP

#include "headrace/dataset.hpp"
#include "headrace/sources.hpp"

#endif
