#include "test/support/simulated_disk.hpp"

#include <algorithm>
#include <cstring>

#include <sqlite3.h>

namespace holdfast {

namespace {

constexpr std::size_t sector_bytes = 512;

simulated_disk* current_disk = nullptr;
sqlite3_vfs* system_vfs = nullptr;

void apply(std::string& contents, std::int64_t offset, std::string_view bytes) {
  if (bytes.empty() || contents.size() < offset + bytes.size()) contents.resize(offset + bytes.size());
  bytes.copy(contents.data() + offset, bytes.size());
}

struct open_file : sqlite3_file {
  std::shared_ptr<simulated_disk::file> data;
  bool maps_shared_memory{};
};

open_file& opened(sqlite3_file* handle) {
  return *static_cast<open_file*>(handle);
}

} // namespace

/// SQLite's callbacks. The simulation has one thread, so locks always succeed.
struct disk_access {
  static int read(sqlite3_file* handle, void* into, int size, sqlite3_int64 offset) {
    const auto& contents = opened(handle).data->cached;
    std::memset(into, 0, size);
    if (offset >= std::ssize(contents)) return SQLITE_IOERR_SHORT_READ;
    const auto copied = contents.copy(static_cast<char*>(into), size, offset);
    return std::cmp_equal(copied, size) ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
  }

  static int change(sqlite3_file* handle, std::int64_t offset, std::string bytes) {
    if (current_disk->next_call_fails()) return SQLITE_FULL;
    auto& data = *opened(handle).data;
    apply(data.cached, offset, bytes);
    data.unsynced.push_back({offset, std::move(bytes)});
    return SQLITE_OK;
  }

  static int sync(sqlite3_file* handle, int /*flags*/) {
    if (current_disk->next_call_fails()) return SQLITE_IOERR_FSYNC;
    auto& data = *opened(handle).data;
    for (const auto& write : std::exchange(data.unsynced, {})) apply(data.synced, write.offset, write.bytes);
    ++current_disk->syncs_;
    return SQLITE_OK;
  }

  static int map_memory(sqlite3_file* handle, int region, int size, int /*extend*/, volatile void** address) {
    auto& file = opened(handle);
    if (!std::exchange(file.maps_shared_memory, true)) ++file.data->shared_memory_users;
    auto& regions = file.data->shared_memory;
    while (std::ssize(regions) <= region) regions.emplace_back(size);
    *address = regions[region].data();
    return SQLITE_OK;
  }

  static int unmap_memory(sqlite3_file* handle, int /*remove*/) {
    auto& file = opened(handle);
    if (std::exchange(file.maps_shared_memory, false) && --file.data->shared_memory_users == 0)
      file.data->shared_memory.clear();
    return SQLITE_OK;
  }

  static int lock(sqlite3_file* handle, int level) {
    // A connection that closes takes this lock to learn whether it is the last.
    const auto& file = opened(handle);
    return level == SQLITE_LOCK_EXCLUSIVE && file.data->shared_memory_users > int{file.maps_shared_memory}
               ? SQLITE_BUSY
               : SQLITE_OK;
  }

  static constexpr sqlite3_io_methods methods{
      .iVersion = 2,
      .xClose =
          [](sqlite3_file* handle) {
            std::destroy_at(&opened(handle));
            return SQLITE_OK;
          },
      .xRead = read,
      .xWrite =
          [](sqlite3_file* handle, const void* bytes, int size, sqlite3_int64 offset) {
            return change(handle, offset, std::string(static_cast<const char*>(bytes), size));
          },
      .xTruncate = [](sqlite3_file* handle, sqlite3_int64 size) { return change(handle, size, {}); },
      .xSync = sync,
      .xFileSize =
          [](sqlite3_file* handle, sqlite3_int64* size) {
            *size = std::ssize(opened(handle).data->cached);
            return SQLITE_OK;
          },
      .xLock = lock,
      .xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; },
      .xCheckReservedLock =
          [](sqlite3_file*, int* reserved) {
            *reserved = 0;
            return SQLITE_OK;
          },
      .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
      .xSectorSize = [](sqlite3_file*) { return int{sector_bytes}; },
      .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
      .xShmMap = map_memory,
      .xShmLock = [](sqlite3_file*, int, int, int) { return SQLITE_OK; },
      .xShmBarrier = [](sqlite3_file*) {},
      .xShmUnmap = unmap_memory,
  };

  static int open(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* handle, int flags, int* granted) {
    handle->pMethods = nullptr;
    if (current_disk->frozen_) return SQLITE_CANTOPEN;
    auto& data = current_disk->files_[name ? name : "temporary"];
    if (!data || !name) data = std::make_shared<simulated_disk::file>();
    std::construct_at(&opened(handle), open_file{{&methods}, data});
    if (granted) *granted = flags;
    return SQLITE_OK;
  }

  static int remove(sqlite3_vfs* /*vfs*/, const char* name, int /*sync*/) {
    if (current_disk->frozen_) return SQLITE_IOERR_DELETE;
    current_disk->files_.erase(name);
    return SQLITE_OK;
  }

  static int exists(sqlite3_vfs* /*vfs*/, const char* name, int /*flags*/, int* answer) {
    const auto found = current_disk->files_.find(name);
    *answer = found != current_disk->files_.end() && !found->second->cached.empty();
    return SQLITE_OK;
  }

  static sqlite3_vfs& vfs() {
    static sqlite3_vfs simulated = [] {
      sqlite3_vfs ours = *system_vfs;
      ours.zName = "simulated";
      ours.szOsFile = sizeof(open_file);
      ours.xOpen = open;
      ours.xDelete = remove;
      ours.xAccess = exists;
      ours.xFullPathname = [](sqlite3_vfs*, const char* name, int size, char* into) {
        sqlite3_snprintf(size, into, "%s", name);
        return SQLITE_OK;
      };
      return ours;
    }();
    return simulated;
  }
};

simulated_disk::simulated_disk() {
  current_disk = this;
  system_vfs = sqlite3_vfs_find(nullptr);
  sqlite3_vfs_register(&disk_access::vfs(), 1);
}

simulated_disk::~simulated_disk() {
  sqlite3_vfs_register(system_vfs, 1);
  sqlite3_vfs_unregister(&disk_access::vfs());
  current_disk = nullptr;
}

void simulated_disk::fail_after(int calls, int count) {
  fail_in_ = calls;
  failures_left_ = count;
}

void simulated_disk::lose_power(std::mt19937_64& random) {
  for (auto& [name, data] : files_) {
    std::ranges::shuffle(data->unsynced, random);
    for (const auto& write : std::exchange(data->unsynced, {})) {
      const auto fate = random() % 4;
      if (fate == 0) continue;
      const bool torn = fate == 1 && write.bytes.size() > sector_bytes;
      const auto kept =
          torn ? sector_bytes * (1 + random() % (write.bytes.size() / sector_bytes)) : write.bytes.size();
      apply(data->synced, write.offset, std::string_view{write.bytes}.substr(0, kept));
    }
    data->cached = data->synced;
  }
}

void simulated_disk::thaw() {
  frozen_ = false;
  freeze_in_.reset();
  failures_left_ = 0;
}

bool simulated_disk::next_call_fails() {
  if (freeze_in_ && --*freeze_in_ <= 0) frozen_ = true;
  if (frozen_) return true;
  if (failures_left_ == 0 || --fail_in_ > 0) return false;
  --failures_left_;
  return true;
}

} // namespace holdfast
