// Small generated data sets and models for tests that train.
#pragma once

#include <covey/covey.h>
#include <covey/models.h>

#include <map>
#include <string>
#include <vector>

#include "kernels/random.h"
#include "tests/support/support.h"

namespace covey::engine {

inline std::string random_bases(kernels::RandomStream& random, std::size_t length) {
  std::string bases(length, 'N');
  for (char& base : bases) base = "ACGT"[random.below(4)];
  return bases;
}

/// Sequences of 10 to 30 bases that all hold the same motif.
inline std::vector<std::string> positives(int count, std::uint64_t key = 1) {
  kernels::RandomStream random(key);
  std::vector<std::string> sequences(count);
  for (std::string& sequence : sequences) {
    sequence = random_bases(random, 2 + random.below(21));
    sequence.insert(random.below(static_cast<std::uint32_t>(sequence.size())), "TGACCGGA");
  }
  return sequences;
}

/// Three features; the target is offset + scale * a linear function of them.
inline Dataset linear_rows(int rows, float scale = 1, float offset = 0, std::uint64_t key = 2) {
  kernels::RandomStream random(key);
  Array inputs{{rows, 3}};
  std::vector<float> targets;
  for (int row = 0; row < rows; ++row) {
    float sum = 0;
    for (const float weight : {1.0F, -2.0F, 0.5F}) {
      inputs.values.push_back(static_cast<float>(2 * random.uniform() - 1));
      sum += weight * inputs.values.back();
    }
    targets.push_back(offset + scale * sum);
  }
  return Dataset::from_arrays(inputs, targets);
}

inline std::vector<float> noise_values(std::int64_t count) {
  kernels::RandomStream random(6);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.uniform());
  return values;
}

/// Images of [rows, height, width, channels], which take the classes, if there are any, in turn.
inline Dataset noise_images(const Shape& shape, int classes = 0) {
  std::vector<float> labels;
  for (int row = 0; classes > 0 && row < shape[0]; ++row)
    labels.push_back(static_cast<float>(row % classes));
  return Dataset::from_arrays({shape, noise_values(element_count(shape))}, labels);
}

inline Model mlp(std::int64_t width = 8) {
  return {.name = "mlp", .forward = [width](const Scope& scope, Tensor x) {
            x = relu(nn::dense(scope / "first", x, width));
            return nn::dense(scope / "out", relu(nn::dense(scope / "second", x, width)), 1);
          }};
}

/// The deepbind preset, cut down to a few milliseconds.
inline Spec short_calibration() {
  return Spec::parse(R"(
    model = { motifs = 4, motif_length = 8 }
    data.min_negatives = 200
    train = { batch = 9, steps = 24, validate_every = 10 }
    sweep = { trials = 4, folds = 2, refits = 2 }
  )");
}

inline std::map<std::string, std::string> digests(const Run& run) {
  std::map<std::string, std::string> result;
  for (const MemberResult& member : run.summary().members) result[member.id] = member.digest;
  return result;
}

/// Options that collect the warnings.
inline TrainOptions listening(std::string& warnings) {
  return {.context = {.on_message = [&warnings](const Message& message) {
            if (message.level == Message::Level::warning) warnings += message.text + '\n';
          }}};
}

}  // namespace covey::engine
