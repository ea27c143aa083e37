#pragma once

#include <CL/opencl.hpp>
#include <cstddef>
#include <cstring>
#include <span>

namespace dicemill {

/// A device's buffer with a pinned twin on the host. Copies between the two are only queued; with
/// ordinary memory, a driver may wait for all that is queued before them.
class StagedBuffer {
 public:
  StagedBuffer(const cl::Context& context, const cl::CommandQueue& queue, std::size_t bytes)
      : queue_(queue),
        on_device_(context, CL_MEM_READ_WRITE, bytes),
        pinned_(context, CL_MEM_ALLOC_HOST_PTR, bytes),
        on_host_(queue_.enqueueMapBuffer(pinned_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes)) {}
  StagedBuffer(const StagedBuffer&) = delete;
  StagedBuffer& operator=(const StagedBuffer&) = delete;
  ~StagedBuffer() {
    clEnqueueUnmapMemObject(queue_(), pinned_(), on_host_, 0, nullptr, nullptr);
    clFinish(queue_());
  }

  [[nodiscard]] const cl::Buffer& on_device() const { return on_device_; }
  template <typename Value>
  [[nodiscard]] const Value* on_host() const {
    return static_cast<const Value*>(on_host_);
  }

  template <typename Value>
  void send(std::span<const Value> values) {
    if (values.empty()) return;
    std::memcpy(on_host_, values.data(), values.size_bytes());
    queue_.enqueueWriteBuffer(on_device_, CL_FALSE, 0, values.size_bytes(), on_host_);
  }

  void fetch(std::size_t bytes, cl::Event* done = nullptr) {
    if (bytes > 0)
      queue_.enqueueReadBuffer(on_device_, CL_FALSE, 0, bytes, on_host_, nullptr, done);
  }

 private:
  cl::CommandQueue queue_;
  cl::Buffer on_device_, pinned_;
  void* on_host_;
};

}  // namespace dicemill
