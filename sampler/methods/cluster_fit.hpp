#pragma once

#include <vector>

#include "kernels/points.hpp"
#include "sampler/methods/clusters.hpp"

namespace dicemill {

/// The points with these weights: at most about `most` of them, chosen so that
/// heavy points stay and light ones stand in for each other. The weights then add up to what they
/// are worth as equal samples. A last block is filled up with points of no weight.
PointBlocks thinned(const PointBlocks& points, const std::vector<double>& weights,
                    std::size_t most);

/// Moves clusters towards thinned and linked points by expectation maximisation. It drops those
/// that are left with too few, and adds some where the points can bear more.
void fit_clusters(const ClusterSpace& space, const PointBlocks& points,
                  std::vector<Cluster>& clusters);

/// The cluster that answers most for one of those points.
std::size_t nearest_cluster(const ClusterSpace& space, const PointBlocks& points,
                            std::size_t sample, const std::vector<Cluster>& clusters);

/// Starts a cluster at one of those points, where the others give too few samples.
void seed_cluster(const ClusterSpace& space, const PointBlocks& points, std::size_t sample,
                  std::vector<Cluster>& clusters);

}  // namespace dicemill
