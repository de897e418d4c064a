#include "daemon/sql/encoding.hpp"

#include "libcore/base/text.hpp"
#include "protocol/sql/characters.hpp"
#include "protocol/sql/errors.hpp"

#include <array>
#include <iconv.h>
#include <map>
#include <memory>

namespace notifyd::sql {
namespace {

struct Known {
    Encoding encoding;
    std::string_view aliases;
    bool multibyte = false;
};

constexpr std::array known_encodings{
    Known{{"UTF8", nullptr}, "unicode"},
    Known{{"SQL_ASCII", nullptr}},
    Known{{"LATIN1", "ISO-8859-1"}, "iso88591"},
    Known{{"LATIN2", "ISO-8859-2"}, "iso88592"},
    Known{{"LATIN3", "ISO-8859-3"}, "iso88593"},
    Known{{"LATIN4", "ISO-8859-4"}, "iso88594"},
    Known{{"LATIN5", "ISO-8859-9"}, "iso88599"},
    Known{{"LATIN6", "ISO-8859-10"}, "iso885910"},
    Known{{"LATIN7", "ISO-8859-13"}, "iso885913"},
    Known{{"LATIN8", "ISO-8859-14"}, "iso885914"},
    Known{{"LATIN9", "ISO-8859-15"}, "iso885915"},
    Known{{"LATIN10", "ISO-8859-16"}, "iso885916"},
    Known{{"ISO_8859_5", "ISO-8859-5"}},
    Known{{"ISO_8859_6", "ISO-8859-6"}},
    Known{{"ISO_8859_7", "ISO-8859-7"}},
    Known{{"ISO_8859_8", "ISO-8859-8"}},
    Known{{"KOI8R", "KOI8-R"}, "koi8"},
    Known{{"KOI8U", "KOI8-U"}},
    Known{{"WIN866", "CP866"}, "alt|windows866"},
    Known{{"WIN874", "CP874"}, "windows874"},
    Known{{"WIN1250", "CP1250"}, "windows1250"},
    Known{{"WIN1251", "CP1251"}, "win|windows1251"},
    Known{{"WIN1252", "CP1252"}, "windows1252"},
    Known{{"WIN1253", "CP1253"}, "windows1253"},
    Known{{"WIN1254", "CP1254"}, "windows1254"},
    Known{{"WIN1255", "CP1255"}, "windows1255"},
    Known{{"WIN1256", "CP1256"}, "windows1256"},
    Known{{"WIN1257", "CP1257"}, "windows1257"},
    Known{{"WIN1258", "CP1258"}, "abc|tcvn|tcvn5712|vscii|windows1258"},
    Known{{"EUC_JP", "EUC-JP-MS"}, "", true},
    Known{{"EUC_JIS_2004", "EUC-JISX0213"}, "", true},
    Known{{"EUC_CN", "EUC-CN"}, "", true},
    Known{{"EUC_KR", "EUC-KR"}, "", true},
    Known{{"EUC_TW", "EUC-TW"}, "", true},
    Known{{"SJIS", "CP932"}, "mskanji|shiftjis|win932|windows932", true},
    Known{{"BIG5", "BIG5"}, "win950|windows950", true},
    Known{{"GBK", "GBK"}, "win936|windows936", true},
    Known{{"UHC", "UHC"}, "win949|windows949", true},
    Known{{"GB18030", "GB18030"}, "", true},
};

std::string without_punctuation(std::string_view name) {
    std::string plain{name};
    std::erase_if(plain, [](char c) { return !is_letter(c) && !is_digit(c); });
    return plain;
}

iconv_t converter(const char* to, const char* from) {
    struct Close {
        void operator()(iconv_t descriptor) const { iconv_close(descriptor); }
    };
    // Keyed by the literals' addresses. Opening one loads a library, so they are kept.
    thread_local std::map<std::pair<const char*, const char*>, std::unique_ptr<void, Close>> opened;
    auto& slot = opened[{to, from}];
    if (!slot) {
        iconv_t descriptor = iconv_open(to, from);
        if (reinterpret_cast<std::intptr_t>(descriptor) == -1) {
            problem(state::feature_not_supported, "this system's iconv cannot convert {} to {}", from, to)
                .raise();
        }
        slot.reset(descriptor);
    }
    return slot.get();
}

/// Leaves in `input` whatever could not be converted.
std::string_view convert(iconv_t descriptor, std::string_view& input, Buffer& scratch) {
    scratch.clear();
    std::size_t room = input.size() * 3 + 8; // No character here grows by more.
    char* out = scratch.extend(room + 1);
    char* in = const_cast<char*>(input.data());
    std::size_t left = input.size();
    iconv(descriptor, &in, &left, &out, &room);
    iconv(descriptor, nullptr, nullptr, &out, &room); // Some hold a letter back, in case an accent follows.
    *out = '\0';
    input = {in, left};
    return {scratch.data(), out};
}

[[noreturn]] void reject_character(std::string_view bytes, std::string_view from, std::string_view to) {
    problem(state::untranslatable_character,
            R"(character with byte sequence {} in encoding "{}" has no equivalent in encoding "{}")",
            hex_bytes(bytes), from, to)
        .raise();
}

} // namespace

const Encoding* Encoding::find(std::string_view name) {
    const std::string wanted = without_punctuation(name);
    for (const Known& candidate : known_encodings) {
        if (equal_ignoring_case(wanted, without_punctuation(candidate.encoding.name())) ||
            index_in(candidate.aliases, wanted)) {
            return &candidate.encoding;
        }
    }
    return nullptr;
}

const Encoding& Encoding::utf8() {
    return known_encodings.front().encoding;
}

std::string_view Encoding::decode(std::string_view client_bytes, Buffer& scratch) const {
    const std::size_t zero = client_bytes.find('\0');
    if (!converts()) {
        if (zero != std::string_view::npos || !is_utf8(client_bytes)) [[unlikely]] {
            reject_utf8(client_bytes);
        }
        return client_bytes;
    }
    std::string_view rest = client_bytes.substr(0, zero);
    const std::string_view text = convert(converter("UTF-8", iconv_name_), rest, scratch);
    if (rest.empty() && zero == std::string_view::npos) {
        return text;
    }
    const auto& entry =
        *std::ranges::find(known_encodings, name_, [](const Known& each) { return each.encoding.name(); });
    if (!rest.empty() && !entry.multibyte) {
        reject_character(rest.substr(0, 1), name_, "UTF8");
    }
    problem(state::character_not_in_repertoire, "invalid byte sequence for encoding \"{}\": {}", name_,
            rest.empty() ? "0x00" : hex_bytes(rest.substr(0, 2)))
        .raise();
}

std::string_view Encoding::encode(std::string_view text, Buffer& scratch) const {
    const std::string_view bytes = convert(converter(iconv_name_, "UTF-8"), text, scratch);
    if (!text.empty()) {
        reject_character(text.substr(0, utf8_length(text.front())), "UTF8", name_);
    }
    return bytes;
}

} // namespace notifyd::sql
