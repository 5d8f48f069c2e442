// The whole engine. The built-in models are in models.h, and the command line in cli.h.
#pragma once

#include <covey/boxes.h>
#include <covey/context.h>
#include <covey/dataset.h>
#include <covey/error.h>
#include <covey/image.h>
#include <covey/model.h>
#include <covey/nn.h>
#include <covey/predictor.h>
#include <covey/ranks.h>
#include <covey/scope.h>
#include <covey/selftest.h>
#include <covey/shape.h>
#include <covey/spec.h>
#include <covey/tensor.h>
#include <covey/train.h>
#include <covey/value.h>
#include <covey/version.h>
