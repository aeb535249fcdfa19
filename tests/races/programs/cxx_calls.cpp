// Streams, strings and containers, much of whose code lies in the library.
#include <fstream>
#include <iostream>
#include <list>
#include <map>
#include <omp.h>
#include <set>
#include <sstream>
#include <string>

std::ostringstream journal, summary;
std::istringstream numbers("1 2 3 4");
std::ofstream file("/dev/null");
std::string word = "a word that is too long for a short string", line, copy;
std::map<int, int> tiles{{1, 1}, {2, 2}};
std::list<int> queue{1, 2};
int number;

static void shared(int thread) {
  int own;
  std::istringstream input("5 and a line");
  journal << thread;           // race: insert
  file << 1.5;                 // race: file
  numbers >> own;              // race: extract
  input >> number;             // race: target
  std::getline(input, line);   // race: getline
  if (thread) summary << 1L;   // race: str
  else (void)summary.str();    // race: str
  if (thread) word[30] = 'x';  // race: characters
  else std::string{word}.swap(copy); // race: characters
  if (thread) tiles[3];        // race: map
  else own = tiles.count(2);   // race: map
  if (thread) queue.push_back(3);          // race: list
  else own = *std::prev(queue.end());      // race: list
}

const std::set<int> constants{1, 2, 3};
std::string letters = "ab";

static void apart(int thread) {
  std::stringstream own;
  std::map<int, std::string> names;
  for (int each : constants) own << each << ' ' << word << "\n";
  for (int each; own >> each; std::getline(own, names[each])) tiles.at(1 + thread)++;
  letters.at(thread) = names[1].substr(1)[0] + letters.size();
  std::hash<std::string>{}(word);
  if (*word.rbegin() != std::string_view(word).back()) std::abort();
  std::cerr << "thread " << thread << ' ' << 0.5 << word << std::endl;
  std::cout << "" << std::flush;
}

int main() {
#pragma omp parallel num_threads(2)
  shared(omp_get_thread_num());
#pragma omp parallel num_threads(2)
  apart(omp_get_thread_num());
  std::cout << letters << ' ' << 2.5 << "\ndone\n";
}
