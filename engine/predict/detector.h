// Runs detectors over images in bounded memory, and turns their outputs into boxes and metrics.
#pragma once

#include <covey/predictor.h>

#include <functional>
#include <span>
#include <vector>

#include "engine/predict/scorer.h"

namespace covey::engine {

class Detector {
 public:
  /// The least score of a box that map50 counts.
  static constexpr double kLeastScore = 0.005;

  /// With `shares`, the networks are one ensemble. They are then of one trial, and so have the same
  /// anchors, and their raw outputs are averaged. The data and its inputs must outlive this.
  Detector(const Scorer& scorer, const Dataset& data, const Inputs& inputs,
           std::vector<Network> networks, std::vector<double> shares = {});

  /// For each network, or for the ensemble: "loss", without the prior, and "map50".
  std::vector<Metrics> evaluate(std::span<const std::int32_t> rows) const;

  /// These two are of the ensemble, on all rows.
  std::vector<Detections> detect() const;
  std::vector<float> raw_outputs() const;

 private:
  /// What is needed to read one network's output for one image.
  struct Head {
    kernels::RegionShape shape;
    std::vector<float> anchors;  ///< [2, anchors]
    double overlap = 0;
    double threshold = 0;
  };

  /// Given a head's number, a place in the rows and its output. It is called on any thread.
  using OnOutput = std::function<void(std::size_t head, Index place, std::span<const float>)>;
  void run(std::span<const std::int32_t> rows, const OnOutput& on_output) const;
  void run_all(const OnOutput& on_output) const;

  Head head_of(const Network& network) const;
  io::ImageSize source_size(Index row) const;
  std::vector<Box> boxes_in(const Head& head, std::span<const float> output, Index row,
                            double least_score) const;
  double loss_of(const Head& head, std::span<const float> output, Index row) const;

  const Scorer& scorer_;
  const Dataset& data_;
  const Inputs& inputs_;
  std::vector<Network> networks_;
  std::vector<double> shares_;
  std::vector<Head> heads_;
};

}  // namespace covey::engine
