// The whole engine. The built-in models are in models.h, the command line in cli.h, and the
// interface for C in c_api.h. What is marked as for covey's own use is no part of the API.
#pragma once

#include <covey/boxes.h>
#include <covey/context.h>
#include <covey/dataset.h>
#include <covey/error.h>
#include <covey/image.h>
#include <covey/model.h>
#include <covey/motifs.h>
#include <covey/nn.h>
#include <covey/pack.h>
#include <covey/predictor.h>
#include <covey/ranks.h>
#include <covey/report.h>
#include <covey/scope.h>
#include <covey/selftest.h>
#include <covey/shape.h>
#include <covey/spec.h>
#include <covey/tensor.h>
#include <covey/train.h>
#include <covey/value.h>
#include <covey/version.h>
