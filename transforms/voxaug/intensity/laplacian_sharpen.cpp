#include "voxaug/intensity/laplacian_sharpen.h"

#include "voxaug/plan/filtering.h"

namespace voxaug {

RandomIntensity::Change RandLaplacianSharpen::draw_channel(Random& random, const Dims& shape,
                                                           Run& run) const {
  const double strength = strengths_.draw(random);
  run.note_draw("strength", strength);
  return [&run, strength, rank = shape.size()](Plan& plan) {
    plan.make_contiguous(run);
    const Plan input = plan;
    for (int axis = 0; axis < rank; ++axis) {
      std::vector<Weights> kernels(rank);
      kernels[axis] = {-1, 2, -1};
      Plan curvature = input;
      filter(curvature, kernels, Boundary::kEdge, run);
      plan.apply(run, Plan::Op::kAdd, strength * curvature.as_term(run));
    }
  };
}

}  // namespace voxaug
