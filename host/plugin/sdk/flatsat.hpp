// A C++17 wrapper of flatsat.h. A model is a class whose handlers are members, `void step(fs_model *)`, and
// which has `void build(flatsat::Builder &)`. An exception aborts the run with its message.
// In a handler, use the functions of flatsat.h.
#pragma once

#include <exception>
#include <new>
#include <string>
#include <type_traits>

#include "flatsat.h"

namespace flatsat {

template <class T> constexpr int32_t type_of() {
    using Item = std::remove_extent_t<T>;
    if constexpr (std::is_same_v<Item, bool>) return FS_BOOL;
    else if constexpr (std::is_same_v<Item, int64_t>) return FS_INT;
    else if constexpr (std::is_same_v<Item, double>) return FS_FLOAT;
    else if constexpr (std::is_array_v<T> && std::is_same_v<Item, char>) return FS_TEXT;
    else if constexpr (std::is_array_v<T> && std::is_same_v<Item, uint8_t>) return FS_BYTES;
    else {
        static_assert(std::is_array_v<T> && std::is_same_v<Item, uint16_t>, "no field or parameter has this type");
        return FS_WORDS;
    }
}

template <class Work> void catching(fs_model *m, Work work) noexcept {
    try {
        work();
    } catch (const std::exception &error) {
        fs_fail(m, (std::string("it threw an exception: ") + error.what()).c_str());
    } catch (...) {
        fs_fail(m, "it threw an exception that is no std::exception");
    }
}

template <class> struct ClassOf;
template <class Member, class Class> struct ClassOf<Member Class::*> { using Type = Class; };

// A member function as a handler: fs_cyclic(b, "step", period, 0, flatsat::handler<&Gyro::step>).
template <auto Method> void handler(fs_model *m, void *state) noexcept {
    catching(m, [&] { (static_cast<typename ClassOf<decltype(Method)>::Type *>(state)->*Method)(m); });
}

// Passes for the fs_model * of every declaration in flatsat.h.
class Builder {
public:
    explicit Builder(fs_model *model) : m(model) {}
    operator fs_model *() const { return m; }

    template <class T> void field(const char *name, const char *unit, T &member) { add(FS_FIELD_OWN, name, unit, member); }
    template <class T> void input(const char *name, const char *unit, T &member) { add(FS_FIELD_INPUT, name, unit, member); }
    template <class T> void reads(const char *path, T &member) { add(FS_FIELD_READS, path, "", member); }
    template <class T> void writes(const char *path, T &member) { add(FS_FIELD_WRITES, path, "", member); }
    template <class T> bool parameter(const char *name, T &variable) { return read(false, name, variable); }
    template <class T> void require(const char *name, T &variable) { read(true, name, variable); }

private:
    template <class T> void add(int32_t access, const char *name, const char *unit, T &member) {
        m->host->field(m, access, name, unit, type_of<T>(), &member, std::extent_v<T>);
    }
    template <class T> bool read(bool required, const char *name, T &variable) {
        return m->host->parameter(m, required, name, type_of<T>(), &variable, std::extent_v<T>) >= 0;
    }
    fs_model *m;
};

template <class Model> void build(fs_model *m) noexcept {
    static_assert(std::is_trivially_copyable_v<Model>, "the host stores a model as bytes: use no containers");
    static_assert(alignof(Model) <= 16, "the state is aligned to 16 bytes");
    Builder builder(m);
    if (void *state = fs_state(m, sizeof(Model))) catching(m, [&] { (new (state) Model())->build(builder); });
}

} // namespace flatsat

#define FLATSAT_MODEL(Class)                            \
    int32_t flatsat_abi(void) { return FS_ABI; }        \
    void flatsat_build(fs_model *m, void *) { flatsat::build<Class>(m); }
