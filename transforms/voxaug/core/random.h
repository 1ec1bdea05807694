#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace voxaug {

/// A random number generator that gives the same numbers as `numpy.random.RandomState` does for the
/// same seed. It is safe to share between threads.
class Random {
 public:
  /// A source of random 32-bit words.
  using Words = std::function<std::uint32_t()>;

  /// The state of the Mersenne Twister, in NumPy's layout. `std::mt19937` gives the same words, but
  /// the layout of its state differs between standard libraries.
  struct State {
    static constexpr int kWords = 624;
    std::array<std::uint32_t, kWords> key{};
    int position = kWords;
    /// Normal deviates are generated in pairs, and this is the unused second.
    std::optional<double> spare_normal;
  };

  /// Seeded from the system's entropy.
  Random();
  explicit Random(std::uint32_t seed) { this->seed(seed); }

  void seed(std::uint32_t seed);
  /// Speeds up the first draw after each of these seeds on this thread, and changes no result. That
  /// draw needs 397 dependent multiplications, which this function runs for several seeds at once.
  static void precompute_seeds(std::span<const std::uint32_t> seeds);
  State state() const;
  void set_state(const State& state);

  /// Makes this generator take its random words from `words` until the next `seed`. Use it to share
  /// another generator, such as NumPy's.
  void draw_from(Words words);
  /// Whether the words come from the source given to `draw_from`.
  bool is_borrowed() const;

  /// Lets draws be repeated. `kRecording` saves each word that is drawn, and `kReplaying` returns
  /// the saved words again without advancing the generator.
  enum class Tape : std::uint8_t { kOff, kRecording, kReplaying };
  void set_tape(Tape mode);

  /// Saves the current state for `rewind`.
  void mark();
  /// Restores the state of the last `mark` or seeding. A source given to `draw_from` is not
  /// rewound.
  void rewind();

  /// Draws 32 random bits.
  std::uint32_t word();
  /// Draws uniformly from [0, 1).
  double real();
  /// Draws uniformly between `low` and `high`. It is not inline, because the caller's compiler
  /// flags could fuse its multiplication and addition, and so change the result.
  double uniform(double low, double high);
  /// Fills `values` as repeated calls of `uniform` would.
  void fill_uniform(std::span<float> values, double low, double high);
  /// Draws an integer from [0, count).
  std::int64_t below(std::int64_t count);
  /// Draws an integer from `low` to `high`, both included.
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + below(high - low + 1); }
  /// Draws from the standard normal distribution.
  double normal();
  /// Draws from the beta distribution whose two parameters are both `alpha`.
  double beta(double alpha);
  void shuffle(std::span<int> values);
  /// Returns the integers from 0 to `count - 1` in random order.
  std::vector<int> permutation(std::size_t count);
  /// Draws an index into `weights`, with a probability proportional to its weight.
  int choose(std::span<const double> weights);

 private:
  /// A Mersenne Twister that computes only as many words of its state as are drawn. A loader seeds
  /// every generator for every sample, and most of them then give one number or none.
  struct Twister {
    State state;
    bool is_seeded = true;
    int twisted = State::kWords;

    std::uint32_t next();
    /// Seeds the words that twisting word `i` reads.
    void seed_for_twist(int i);
    void twist_up_to(int end);
  };

  /// What `rewind` restores. The state's words are overwritten only when the position wraps around,
  /// so they are copied only then, into `before_wrap_`.
  struct Mark {
    int position = State::kWords;
    std::optional<double> spare_normal;
    bool has_wrapped = false;
  };

  /// Draws from the gamma distribution. `shape` must be above 1.
  double gamma(double shape);

  /// Calls `use(next)`, where `next()` acts as `word()` but does not take the lock for every word.
  template <class Use>
  void draw_many(Use use);

  // The caller of these two must hold `mutex_`.
  std::uint32_t next_word();
  void set_mark();

  mutable std::mutex mutex_;
  Twister twister_;
  Mark mark_;
  Twister before_wrap_;
  std::shared_ptr<Words> borrowed_;
  Tape tape_mode_ = Tape::kOff;
  std::vector<std::uint32_t> tape_;
  std::optional<double> spare_before_tape_;
  std::size_t replayed_ = 0;
};

}  // namespace voxaug
