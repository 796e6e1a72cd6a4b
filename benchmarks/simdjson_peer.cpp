// Per-node requests from a PodList, with simdjson's On-Demand parser: the fastest peer known.
//
// It does less than kubeqty. It reads no nodes, limits, labels or resizes, keeps no pods, and trusts
// its input. Its parser is kept between calls, so that it asks for no new memory.
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace {

namespace json = simdjson::ondemand;
using std::string_view;

// Each resource gets a column when it is first met. CPU is in nano-cores, and the rest in thousandths.
using Amounts = std::array<int64_t, 8>;
std::vector<std::string> columns{"cpu", "memory"};

size_t column_of(string_view name) {
    size_t column = std::find(columns.begin(), columns.end(), name) - columns.begin();
    if (column == columns.size()) columns.emplace_back(name);
    return column;
}

int64_t scaled(string_view text, int64_t per_unit) {
    int64_t digits = 0, divisor = 1;
    bool is_fraction = false;
    for (; !text.empty() && text[0] <= '9'; text.remove_prefix(1)) {
        if (text[0] == '.') {
            is_fraction = true;
        } else {
            digits = 10 * digits + (text[0] - '0');
            if (is_fraction) divisor *= 10;
        }
    }
    if (text == "m" || text == "u" || text == "n") {
        per_unit /= text == "m" ? 1000 : text == "u" ? 1000000 : 1000000000;
    } else if (text.size() > 1 && text[0] == 'e') {
        for (int power = std::atoi(text.data() + 1); power > 0; power--) per_unit *= 10;
    } else if (!text.empty()) {
        int power = text[0] == 'k' ? 1 : string_view(" KMGT").find(text[0]);
        while (power-- > 0) per_unit *= text.size() == 2 ? 1024 : 1000;
    }
    return divisor == 1 ? digits * per_unit : digits * per_unit / divisor;
}

// No text that is read here has an escape, so none is copied.
string_view text_of(json::value value) {
    string_view token = value.raw_json_token();
    return token.substr(1, token.rfind('"') - 1);
}

Amounts amounts_of(json::object map) {
    Amounts amounts{};
    for (json::field each : map) {
        size_t column = column_of(each.escaped_key());
        amounts.at(column) = scaled(text_of(each.value()), column ? 1000 : 1000000000);
    }
    return amounts;
}

Amounts requests_of(json::object resources) {
    json::object requests;
    return resources.find_field("requests").get(requests) ? Amounts{} : amounts_of(requests);
}

void add(Amounts &total, const Amounts &more) {
    for (size_t n = 0; n < total.size(); n++) total[n] += more[n];
}

void raise_to(Amounts &peak, const Amounts &held) {
    for (size_t n = 0; n < peak.size(); n++) peak[n] = std::max(peak[n], held[n]);
}

// The API server writes init containers before the others, so `running` then has only sidecars.
Amounts count_spec(json::object spec, string_view &node) {
    Amounts running{}, peak{}, pod_level{}, overhead{};
    for (json::field member : spec) {
        json::raw_json_string key = member.key();
        if (key == "containers") {
            for (json::object container : member.value()) {
                add(running, requests_of(container.find_field("resources")));
            }
        } else if (key == "initContainers") {
            for (json::object container : member.value()) {
                Amounts held = requests_of(container.find_field("resources"));
                add(held, running);
                json::value policy;
                bool is_sidecar = !container.find_field("restartPolicy").get(policy);
                raise_to(is_sidecar ? running : peak, held);
            }
        } else if (key == "nodeName") {
            node = text_of(member.value());
        } else if (key == "resources") {
            pod_level = requests_of(member.value());
        } else if (key == "overhead") {
            overhead = amounts_of(member.value());
        }
    }
    raise_to(running, peak);
    for (size_t n = 0; n < running.size(); n++) {
        int64_t unit = n ? 1000 : 1000000;
        running[n] = ((pod_level[n] ? pod_level[n] : running[n]) + overhead[n] + unit - 1) / unit;
    }
    return running;
}

}  // namespace

// Returns lines of a node, a resource and an amount. `data` has `capacity` bytes, for padding.
extern "C" const char *requested_by_node(const char *data, size_t size, size_t capacity) {
    static json::parser parser;
    static std::string lines;
    std::unordered_map<string_view, Amounts> totals;
    json::document list = parser.iterate(data, size, capacity);
    for (json::object pod : list.find_field("items")) {
        string_view node;
        Amounts requested = count_spec(pod.find_field("spec"), node);
        string_view phase = text_of(pod.find_field("status").find_field("phase"));
        if (!node.empty() && phase != "Succeeded" && phase != "Failed") add(totals[node], requested);
    }
    lines.clear();
    for (const auto &[node, amounts] : totals) {
        for (size_t n = 0; n < columns.size(); n++) {
            lines.append(node).append(" " + columns[n] + " " + std::to_string(amounts[n]) + "\n");
        }
    }
    return lines.c_str();
}
