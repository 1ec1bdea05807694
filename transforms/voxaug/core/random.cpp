#include "voxaug/core/random.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "voxaug/core/error.h"
#include "voxaug/core/portability.h"

namespace voxaug {
namespace {

using Mt = std::mt19937;
constexpr int kWords = Random::State::kWords;

template <class NextWord>
double real_from(NextWord next) {
  const std::uint64_t high = next() >> 5U;
  const std::uint64_t low = next() >> 6U;
  return static_cast<double>((high << 26U) | low) * 0x1p-53;
}

constexpr int kMiddle = Mt::shift_size;

/// Word `i` of a seeded twister, from the word before it.
std::uint32_t seeded_word(std::uint32_t before, std::uint32_t i) {
  return (Mt::initialization_multiplier * (before ^ (before >> 30U))) + i;
}

/// Seeds with their word `kMiddle`, which the first draw needs.
thread_local std::vector<std::pair<std::uint32_t, std::uint32_t>> foreseen;

std::uint32_t middle_word(std::uint32_t seed) {
  for (const auto& [known, middle] : foreseen) {
    if (known == seed) return middle;
  }
  for (int i = 1; i <= kMiddle; ++i) seed = seeded_word(seed, i);
  return seed;
}

std::uint32_t tempered(std::uint32_t word) {
  word ^= word >> Mt::tempering_u;
  word ^= (word << Mt::tempering_s) & static_cast<std::uint32_t>(Mt::tempering_b);
  word ^= (word << Mt::tempering_t) & static_cast<std::uint32_t>(Mt::tempering_c);
  return word ^ (word >> Mt::tempering_l);
}

VOXAUG_VECTORISED void temper(std::span<const std::uint32_t> key, std::uint32_t* words) {
  std::ranges::transform(key, words, [](std::uint32_t word) { return tempered(word); });
}

std::uint32_t twisted_word(std::uint32_t own, std::uint32_t next, std::uint32_t far) {
  const std::uint32_t joined = (own & 0x80000000U) | (next & 0x7FFFFFFFU);
  return far ^ (joined >> 1U) ^ (-(joined & 1U) & static_cast<std::uint32_t>(Mt::xor_mask));
}

/// From word `i` on. Without remainders, the loops become vectors.
VOXAUG_VECTORISED int twist_all_but_last(std::uint32_t* key, int i) {
  for (; i < kWords - kMiddle; ++i) key[i] = twisted_word(key[i], key[i + 1], key[i + kMiddle]);
  for (; i < kWords - 1; ++i) key[i] = twisted_word(key[i], key[i + 1], key[i + kMiddle - kWords]);
  return i;
}

}  // namespace

void Random::precompute_seeds(std::span<const std::uint32_t> seeds) {
  constexpr std::size_t kLanes = 6;
  foreseen.clear();
  for (std::size_t first = 0; first < seeds.size(); first += kLanes) {
    const std::size_t count = std::min(kLanes, seeds.size() - first);
    std::array<std::uint32_t, kLanes> words{};
    std::copy_n(&seeds[first], count, words.begin());
    for (int i = 1; i <= kMiddle; ++i) {
      for (std::uint32_t& word : words) word = seeded_word(word, i);
    }
    for (std::size_t k = 0; k < count; ++k) foreseen.emplace_back(seeds[first + k], words[k]);
  }
}

void Random::Twister::seed_for_twist(int i) {
  auto& key = state.key;
  if (const int far = i + kMiddle; far < kWords)
    key[far] = i == 0 ? middle_word(key[0]) : seeded_word(key[far - 1], far);
  is_seeded = i + 1 == kMiddle;
  if (!is_seeded) key[i + 1] = seeded_word(key[i], i + 1);
}

void Random::Twister::twist_up_to(int end) {
  auto& key = state.key;
  int i = twisted;
  if (is_seeded && i < end && end == kWords) i = twist_all_but_last(key.data(), i);
  for (; i < end; ++i) {
    if (!is_seeded) seed_for_twist(i);
    key[i] = twisted_word(key[i], key[(i + 1) % kWords], key[(i + kMiddle) % kWords]);
  }
  twisted = i;
}

std::uint32_t Random::Twister::next() {
  if (state.position == kWords) state.position = twisted = 0;
  if (state.position >= twisted) twist_up_to(is_seeded ? kWords : twisted + 1);
  return tempered(state.key[state.position++]);
}

Random::Random() : Random(std::random_device{}()) {}

void Random::seed(std::uint32_t seed) {
  std::shared_ptr<Words> returned;  // Dropped outside the lock.
  const std::scoped_lock lock(mutex_);
  twister_.state.key[0] = seed;
  twister_.state.position = twister_.twisted = kWords;
  twister_.state.spare_normal.reset();
  twister_.is_seeded = false;
  set_mark();
  returned.swap(borrowed_);
}

Random::State Random::state() const {
  const std::scoped_lock lock(mutex_);
  Twister whole = twister_;
  whole.twist_up_to(kWords);
  // Nothing has been drawn, or else twisting has seeded it.
  for (int i = 0; !whole.is_seeded; ++i) whole.seed_for_twist(i);
  return whole.state;
}

void Random::set_state(const State& state) {
  detail::require(state.position >= 0 && state.position <= kWords,
                  "a generator's position must be 0 to ", kWords, ", got ", state.position);
  std::shared_ptr<Words> returned;  // Dropped outside the lock.
  const std::scoped_lock lock(mutex_);
  twister_ = {state};
  set_mark();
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
    spare_before_tape_ = twister_.state.spare_normal;
  }
  if (mode == Tape::kReplaying) twister_.state.spare_normal = spare_before_tape_;
}

void Random::mark() {
  const std::scoped_lock lock(mutex_);
  set_mark();
}

void Random::set_mark() {
  mark_ = {.position = twister_.state.position, .spare_normal = twister_.state.spare_normal};
}

void Random::rewind() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(mark_.has_wrapped, false)) twister_ = before_wrap_;
  twister_.state.position = mark_.position;
  twister_.state.spare_normal = mark_.spare_normal;
}

std::uint32_t Random::next_word() {
  if (twister_.state.position == kWords && !std::exchange(mark_.has_wrapped, true))
    before_wrap_ = twister_;
  return twister_.next();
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
    word = next_word();
  }
  if (tape_mode_ == Tape::kRecording) tape_.push_back(word);
  return word;
}

template <class Use>
void Random::draw_many(Use use) {
  if (const std::scoped_lock lock(mutex_); tape_mode_ == Tape::kOff && !borrowed_) {
    // Takes all the words that are twisted, and gives back those that are left over.
    std::array<std::uint32_t, kWords> words;  // NOLINT(*-member-init): written before it is read.
    int next = 0;
    int end = 0;
    use([&] {
      if (next < end) return words[next++];
      const std::uint32_t first = next_word();
      end = twister_.twisted;
      next = std::exchange(twister_.state.position, end);
      temper(std::span(twister_.state.key).subspan(next, end - next), words.data() + next);
      return first;
    });
    twister_.state.position -= end - next;
    return;
  }
  use([this] { return word(); });
}

double Random::real() {
  // A lock costs more than a word, so the usual draw takes one for both.
  if (const std::scoped_lock lock(mutex_); tape_mode_ == Tape::kOff && !borrowed_)
    return real_from([this] { return next_word(); });
  return real_from([this] { return word(); });
}

double Random::uniform(double low, double high) { return low + ((high - low) * real()); }

void Random::fill_uniform(std::span<float> values, double low, double high) {
  draw_many([=](auto next) {
    for (float& value : values) value = static_cast<float>(low + ((high - low) * real_from(next)));
  });
}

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
    if (const auto spare = std::exchange(twister_.state.spare_normal, std::nullopt)) return *spare;
  }
  // Marsaglia's polar method.
  while (true) {
    const double x = (2 * real()) - 1;
    const double y = (2 * real()) - 1;
    const double square = (x * x) + (y * y);
    if (square >= 1 || square == 0) continue;
    const double factor = std::sqrt(-2 * std::log(square) / square);
    const std::scoped_lock lock(mutex_);
    twister_.state.spare_normal = factor * x;
    return factor * y;
  }
}

// By the method of Marsaglia and Tsang.
double Random::gamma(double shape) {
  const double b = shape - (1.0 / 3);
  const double c = 1 / std::sqrt(9 * b);
  while (true) {
    const double x = normal();
    const double root = 1 + (c * x);
    if (root <= 0) continue;
    const double cube = root * root * root;
    const double chance = real();
    if (chance < 1 - (0.0331 * (x * x) * (x * x)) ||
        std::log(chance) < (0.5 * x * x) + (b * (1 - cube + std::log(cube))))
      return b * cube;
  }
}

double Random::beta(double alpha) {
  if (alpha > 1) {
    const double first = gamma(alpha);
    return first / (first + gamma(alpha));
  }
  // Jöhnk's method. Both powers vanish for a small alpha, and their logarithms then decide.
  while (true) {
    const double u = real();
    const double v = real();
    const double x = std::pow(u, 1 / alpha);
    const double y = std::pow(v, 1 / alpha);
    if (x + y <= 1) return x + y > 0 ? x / (x + y) : 1 / (1 + std::exp(std::log(v / u) / alpha));
  }
}

void Random::shuffle(std::span<int> values) {
  draw_many([values](auto next) {
    // A rejected word swaps a value with itself, since a branch on it could not be predicted.
    for (auto last = static_cast<std::uint32_t>(std::max<std::size_t>(values.size(), 1) - 1);
         last > 0;) {
      const std::uint32_t mask = ~0U >> static_cast<unsigned>(std::countl_zero(last));
      while (last > mask / 2) {
        const std::uint32_t drawn = next() & mask;
        std::swap(values[last], values[std::min(drawn, last)]);
        last -= drawn <= last ? 1 : 0;
      }
    }
  });
}

std::vector<int> Random::permutation(std::size_t count) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  shuffle(order);
  return order;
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
