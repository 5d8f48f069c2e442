// Tiny tasks for the image models, and what a model makes of them.
#pragma once

#include <covey/covey.h>
#include <covey/models.h>

#include <map>
#include <random>
#include <string>

#include "tests/support/support.h"

namespace covey::testing {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Pair;

inline float uniform(std::mt19937& random) { return static_cast<float>(random() % 1000) / 1000; }

/// Rows of `shape` in noise, where class k has a bright channel k. There may be more channels than
/// classes.
inline Dataset tinted(Shape shape, int classes = 3, std::int64_t rows = 48) {
  std::mt19937 random(1);
  const std::int64_t elements = element_count(shape);
  std::vector<float> values;
  std::vector<float> labels;
  for (std::int64_t row = 0; row < rows; ++row) {
    labels.push_back(row % classes);
    for (std::int64_t i = 0; i < elements; ++i) {
      values.push_back(0.4F * uniform(random) + (i % shape.back() == row % classes ? 0.5F : 0));
    }
  }
  shape.insert(shape.begin(), rows);
  return Dataset::from_arrays({shape, values}, labels);
}

/// Gray 12x12 images of one shade each, without noise.
inline Dataset shades() {
  std::vector<float> values;
  for (int row = 0; row < 20; ++row) values.insert(values.end(), 144, 0.2F + 0.03F * row);
  return Dataset::from_arrays({{20, 12, 12, 1}, values});
}

/// One step of a small batch, unless the assignments say otherwise.
inline Spec brief(const std::vector<std::string>& assignments) {
  Spec spec = Spec::parse("train = { steps = 1, batch = 4, validate_every = 0 }");
  for (const std::string& assignment : assignments) spec.assign(assignment);
  return spec;
}

inline Weights weights_of(const Run& run) { return run.best().weights(run.best().members().at(0)); }

inline std::map<std::string, Shape> shapes_of(const Run& run) {
  std::map<std::string, Shape> shapes;
  for (const auto& [name, array] : weights_of(run)) shapes[name] = array.shape;
  return shapes;
}

/// The plan for a folder of plain images in `classes` folders, with nothing trained.
inline DryRun plan_for(const Model& model, const Shape& image, int classes, Spec spec) {
  const ScratchFolder folder;
  for (int i = 0; i < 2 * classes; ++i) {
    const std::filesystem::path place = folder / ("class" + std::to_string(i % classes));
    std::filesystem::create_directories(place);
    write_image(place / (std::to_string(i) + ".png"),
                {.pixels = {image, std::vector<float>(element_count(image), 0.04F * i)}});
  }
  return dry_run(model, spec.set("data.train", folder.path().string()));
}

}  // namespace covey::testing
