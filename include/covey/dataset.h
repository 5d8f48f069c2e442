// Rows of data in memory.
#pragma once

#include <covey/boxes.h>
#include <covey/shape.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace covey {

/// Inputs, with or without targets. Immutable, and cheap to copy.
class Dataset {
 public:
  Dataset() = default;  ///< No data.

  /// `inputs` is [rows, ...]; for a model of images, [rows, height, width, channels], with white at
  /// 1. `targets` holds a class number or so many values for each row, or nothing.
  static Dataset from_arrays(Array inputs, std::vector<float> targets = {},
                             std::int64_t targets_per_row = 1);

  /// Sequences of A, C, G, T or U, and N, in either case. To train on them without targets is to
  /// take them as positives, with dinucleotide shuffles for negatives.
  static Dataset from_sequences(const std::vector<std::string>& sequences,
                                std::vector<float> targets = {});

  /// For a detector: [rows, height, width, channels] images, with white at 1, and each one's boxes,
  /// whose labels number `classes`.
  static Dataset from_boxes(Array images, const std::vector<std::vector<Box>>& boxes,
                            std::vector<std::string> classes);

  explicit operator bool() const { return data_ != nullptr; }
  std::int64_t rows() const;
  /// What the row's file calls it, or else its number from 1.
  std::string name(std::int64_t row) const;
  /// The file of a picture that a detector has read; otherwise empty.
  std::filesystem::path file(std::int64_t row) const;

  struct Data;
  explicit Dataset(std::shared_ptr<const Data> data);  ///< For covey's own use.
  const Data& data() const;                            ///< For covey's own use.

 private:
  std::shared_ptr<const Data> data_;
};

}  // namespace covey
