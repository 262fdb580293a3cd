#include <metal_stdlib>
using namespace metal;

struct Lists {
    device const float *weights [[id(0)]];
    uint weight_count [[id(1)]];
    device const float3 *points [[id(2)]];
    device float3 *moved [[id(3)]];
    float scale [[id(4)]];
};

kernel void move(constant Lists &lists, uint index [[thread_position_in_grid]])
{
    float total = 0;
    for (uint weight = 0; weight < lists.weight_count; weight++) {
        total += lists.weights[weight];
    }
    lists.moved[index] = lists.points[index] * lists.scale + total;
}

struct Item {
    short amount;
    float price;
};

struct Shelf {
    constant Item *items;
    uint count;
};

struct Shop {
    Shelf shelves[2];
    device float *totals[2];
    uint visits;
};

kernel void take_stock(device Shop *shops, uint index [[thread_position_in_grid]])
{
    device Shop &shop = shops[index];
    shop.visits++;
    for (uint shelf = 0; shelf < 2; shelf++) {
        for (uint item = 0; item < shop.shelves[shelf].count; item++) {
            const Item found = shop.shelves[shelf].items[item];
            *shop.totals[shelf] += found.amount * found.price;
        }
    }
}

struct Pair {
    device const int *before;
    device int *after;
};

// The second is in memory rather than passed by value.
kernel void advance(constant Pair &small, device const Pair *large,
                    uint index [[thread_position_in_grid]])
{
    small.after[index] = small.before[index] + 1;
    large->after[index] = large->before[index] + 2;
}

struct Node {
    device Node *next;
    int value;
};

kernel void follow(constant Node &node, device int *value)
{
    *value = node.next->value;
}
