// Threads for one call, and Ctrl-C. No pool outlives a call, so a forked process inherits nothing.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <system_error>
#include <vector>

namespace textgauge {

namespace nb = nanobind;

// Long loops report their work here, and are stopped by an exception when the call is to end.
class Pulse {
 public:
  struct Stopped {};
  static constexpr std::chrono::milliseconds kPeriod{50};

  Pulse(const std::atomic<bool>& stop, bool on_calling_thread) : stop_(stop), on_calling_thread_(on_calling_thread) {}

  void worked(size_t steps) {
    if ((steps_ += steps) > kStepsPerCheck) check();
  }

  void check() {
    steps_ = 0;
    if (stop_) throw Stopped{};
    if (!on_calling_thread_ || Clock::now() - last_ < kPeriod) return;
    nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    last_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr size_t kStepsPerCheck = 1 << 18;

  const std::atomic<bool>& stop_;
  bool on_calling_thread_;
  size_t steps_ = 0;
  Clock::time_point last_ = Clock::now();
};

// Runs `make_worker(pulse)(example)` for every example, without the GIL. Examples do not depend on each
// other, so the result does not depend on which thread takes which.
template <class MakeWorker>
void for_each_example(size_t examples, size_t characters, size_t threads, MakeWorker make_worker) {
  constexpr size_t kCharactersWorthAThread = 1 << 15;
  threads = std::max<size_t>(std::min({threads, examples, characters / kCharactersWorthAThread}), 1);
  const size_t block = std::clamp<size_t>(examples / (threads * 16), 1, 1024);
  std::atomic<size_t> next = 0;
  std::atomic<bool> stop = false;

  // Only the thread that fails first has an error to report; the others just end.
  const auto guarded = [&stop](auto&& step) {
    try {
      step();
    } catch (const Pulse::Stopped&) {
    } catch (...) {
      stop = true;
      throw;
    }
  };
  const auto work = [&](Pulse& pulse) {
    auto worker = make_worker(pulse);
    for (size_t start; (start = next.fetch_add(block)) < examples;) {
      // Read once: `block` and `examples` lie on the calling thread's stack, beside what it keeps writing.
      const size_t end = std::min(start + block, examples);
      for (size_t example = start; example < end; ++example) worker(example);
    }
  };
  const auto help = [&] {
    Pulse pulse(stop, false);
    guarded([&] { work(pulse); });
  };

  nb::gil_scoped_release no_gil;
  std::vector<std::future<void>> helpers;  // destroying one waits for its thread
  try {
    while (helpers.size() + 1 < threads) helpers.push_back(std::async(std::launch::async, help));
  } catch (const std::system_error&) {
    // The system has no more threads to give; those that started do all the work.
  }
  guarded([&] {
    if (!helpers.empty()) {  // they can start alone, while this thread does what only it can
      nb::gil_scoped_acquire gil;
      nb::module_::import_("textgauge.backend").attr("run_side_job")();
    }
    Pulse pulse(stop, true);
    work(pulse);
    for (auto& helper : helpers) {
      while (helper.wait_for(Pulse::kPeriod) == std::future_status::timeout) pulse.check();
    }
  });
  for (auto& helper : helpers) helper.get();
}

}  // namespace textgauge
