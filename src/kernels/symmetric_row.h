#pragma once

#include "kernels/symmetric_sums.h"

namespace modelkeep::kernels {

/// Gives the same bits as `add_symmetric_leaves`, but takes one row at a time, with a tree in each lane.
void add_symmetric_leaves_by_row(const SymmetricForest& forest, const StridedRows<float>& rows, double* sums);
void add_symmetric_leaves_by_row(const SymmetricForest& forest, const StridedRows<double>& rows,
                                 double* sums);

}  // namespace modelkeep::kernels
