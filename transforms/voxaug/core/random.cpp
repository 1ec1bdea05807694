#include "voxaug/core/random.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "voxaug/core/error.h"

namespace voxaug {
namespace {

using Twister = std::mt19937;
constexpr int kWords = Random::State::kWords;

std::uint32_t next_word(Random::State& state) {
  auto& key = state.key;
  if (state.position == kWords) {
    for (int i = 0; i < kWords; ++i) {
      const std::uint32_t joined = (key[i] & 0x80000000U) | (key[(i + 1) % kWords] & 0x7FFFFFFFU);
      key[i] = key[(i + Twister::shift_size) % kWords] ^ (joined >> 1U) ^
               ((joined & 1U) * Twister::xor_mask);
    }
    state.position = 0;
  }
  std::uint32_t word = key[state.position++];
  word ^= word >> Twister::tempering_u;
  word ^= (word << Twister::tempering_s) & Twister::tempering_b;
  word ^= (word << Twister::tempering_t) & Twister::tempering_c;
  return word ^ (word >> Twister::tempering_l);
}

template <class NextWord>
double real_from(NextWord next) {
  const std::uint64_t high = next() >> 5U;
  const std::uint64_t low = next() >> 6U;
  return static_cast<double>((high << 26U) | low) * 0x1p-53;
}

}  // namespace

Random::Random() : Random(std::random_device{}()) {}

void Random::seed(std::uint32_t seed) {
  State state;
  for (int i = 0; i < kWords; ++i) {
    state.key[i] = seed;
    seed = (Twister::initialization_multiplier * (seed ^ (seed >> 30U))) + i + 1;
  }
  set_state(state);
}

Random::State Random::state() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

void Random::set_state(const State& state) {
  detail::require(state.position >= 0 && state.position <= kWords,
                  "a generator's position must be 0 to ", kWords, ", got ", state.position);
  std::shared_ptr<Words> returned;  // Dropped outside the lock.
  const std::scoped_lock lock(mutex_);
  state_ = state;
  returned.swap(borrowed_);
}

void Random::draw_from(Words words) {
  auto borrowed = std::make_shared<Words>(std::move(words));
  const std::scoped_lock lock(mutex_);
  borrowed_.swap(borrowed);
}

bool Random::is_borrowed() const {
  const std::scoped_lock lock(mutex_);
  return borrowed_ != nullptr;
}

void Random::set_tape(Tape mode) {
  const std::scoped_lock lock(mutex_);
  tape_mode_ = mode;
  replayed_ = 0;
  if (mode == Tape::kRecording) {
    tape_.clear();
    spare_before_tape_ = state_.spare_normal;
  }
  if (mode == Tape::kReplaying) state_.spare_normal = spare_before_tape_;
}

std::uint32_t Random::word() {
  std::unique_lock lock(mutex_);
  if (tape_mode_ == Tape::kReplaying) {
    detail::require(replayed_ < tape_.size(),
                    "randomize=False needs an earlier draw for input like this");
    return tape_[replayed_++];
  }
  std::uint32_t word = 0;
  if (std::shared_ptr<Words> borrowed = borrowed_) {
    lock.unlock();  // The lender may take locks of its own, such as Python's.
    word = (*borrowed)();
    borrowed.reset();
    lock.lock();
  } else {
    word = next_word(state_);
  }
  if (tape_mode_ == Tape::kRecording) tape_.push_back(word);
  return word;
}

double Random::real() {
  // A lock costs more than a word, so the usual draw takes one for both.
  if (const std::scoped_lock lock(mutex_); tape_mode_ == Tape::kOff && !borrowed_)
    return real_from([this] { return next_word(state_); });
  return real_from([this] { return word(); });
}

double Random::uniform(double low, double high) { return low + ((high - low) * real()); }

std::int64_t Random::below(std::int64_t count) {
  detail::require(count > 0, "cannot draw from ", count, " values");
  const auto largest = static_cast<std::uint64_t>(count - 1);
  if (largest == 0) return 0;
  const std::uint64_t mask = ~std::uint64_t{0} >> std::countl_zero(largest);
  while (true) {
    std::uint64_t bits = word();
    if (largest > UINT32_MAX) bits = (bits << 32U) | word();
    if ((bits & mask) <= largest) return static_cast<std::int64_t>(bits & mask);
  }
}

double Random::normal() {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto spare = std::exchange(state_.spare_normal, std::nullopt)) return *spare;
  }
  // Marsaglia's polar method.
  while (true) {
    const double x = (2 * real()) - 1;
    const double y = (2 * real()) - 1;
    const double square = (x * x) + (y * y);
    if (square >= 1 || square == 0) continue;
    const double factor = std::sqrt(-2 * std::log(square) / square);
    const std::scoped_lock lock(mutex_);
    state_.spare_normal = factor * x;
    return factor * y;
  }
}

int Random::choose(std::span<const double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  detail::require(total > 0, "cannot choose among weights that add up to ", total);
  std::vector<double> cumulative;
  double sum = 0;
  for (const double weight : weights) cumulative.push_back(sum += weight / total);
  for (double& bound : cumulative) bound /= sum;
  return static_cast<int>(std::ranges::upper_bound(cumulative, real()) - cumulative.begin());
}

}  // namespace voxaug
