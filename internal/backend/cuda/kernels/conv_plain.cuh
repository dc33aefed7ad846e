// Convolution in fp32, for models and frames that overflow fp16.
//
// A block computes 32x8 pixels of four planes; a thread, four rows of one pixel of one plane.
#pragma once
#include "params.cuh"

template <int Size> struct PlainConv {
    static constexpr int Threads = 256, TileWidth = 32, TileHeight = 8, TileOutputs = 32, Rows = 4;
    static constexpr int HaloWidth = TileWidth + Size - 1, HaloHeight = TileHeight + Size - 1;

    struct Stage {
        float weights[Size * Size][8][TileOutputs];
        float pixels[8][HaloHeight][HaloWidth];
    };

    static DEVICE void fill(Stage& stage, const ConvParams& p, int plane, int left, int top, int firstOutput) {
        const float* source = global<float>(global<Address>(p.sources)[plane]);
        for (int i = threadIdx.x; i < HaloHeight * HaloWidth * 8; i += Threads) {
            int lane = i % 8, x = i / 8 % HaloWidth, y = i / 8 / HaloWidth;
            int pixel = source_pixel(p, left + x - Size / 2, top + y - Size / 2);
            stage.pixels[lane][y][x] = pixel < 0 ? 0 : source[Address(pixel) * 8 + lane];
        }
        const float* weights = global<float>(p.weights) + plane / 2 * Size * Size * p.outputs * 16 + plane % 2 * 8;
        for (int i = threadIdx.x; i < Size * Size * TileOutputs * 8; i += Threads) {
            int lane = i % 8, o = i / 8 % TileOutputs, tap = i / 8 / TileOutputs;
            stage.weights[tap][lane][o] = firstOutput + o < p.outputs ? weights[(tap * p.outputs + firstOutput + o) * 16 + lane] : 0;
        }
    }

    static DEVICE void finish(const ConvParams& p, const float (&sums)[8], int plane, int x, int y) {
        auto pixel = [&](int map, int pitch) {
            return global<float>(global<Address>(p.results)[map * p.resultPlanes + plane]) + Address(y * pitch + x) * 8;
        };
        const float* channels = global<float>(p.channels) + plane * 8;
#pragma unroll
        for (int lane = 0; lane < 8; lane++) {
            float v = sums[lane] + channels[lane];
            if (p.activation == Gate) {
                v = (v + pixel(1, p.extraPitch[0])[lane]) * (sigmoid(v) - 0.5f);
            } else {
                v *= p.gain * (p.activation == SiLU ? sigmoid(v) : v < 0 ? channels[p.outputs + lane] : 1);
                if (p.extras > 0) v += p.extraGains[0] * pixel(1, p.extraPitch[0])[lane];
                if (p.extras > 1) v += p.extraGains[1] * pixel(2, p.extraPitch[1])[lane];
            }
            pixel(0, p.resultPitch)[lane] = v;
        }
    }

    static DEVICE void run(const ConvParams& p) {
        Stage& stage = *(Stage*)shared_memory();
        const int groups = (p.resultPlanes + 3) / 4, columns = (p.width + TileWidth - 1) / TileWidth;
        const int place = blockIdx.x / groups, firstPlane = blockIdx.x % groups * 4;
        const int left = place % columns * TileWidth, top = place / columns * TileHeight;
        const int x = threadIdx.x % 32, y = threadIdx.x / 128 * Rows, own = threadIdx.x / 32 % 4;
        const bool needed = firstPlane + own < p.resultPlanes;
        float sums[Rows][8] = {};
        for (int plane = 0; plane < 2 * p.chunks; plane++) {
            __syncthreads();
            fill(stage, p, plane, left, top, firstPlane * 8);
            __syncthreads();
#pragma unroll 1
            for (int lane = 0; needed && lane < 8; lane++) {
#pragma unroll
                for (int tap = 0; tap < Size * Size; tap++) {
#pragma unroll
                    for (int i = 0; i < Rows * 8; i++)
                        sums[i / 8][i % 8] += stage.pixels[lane][y + i / 8 + tap / Size][x + tap % Size] * stage.weights[tap][lane][own * 8 + i % 8];
                }
            }
        }
#pragma unroll
        for (int r = 0; r < Rows; r++) {
            if (needed && left + x < p.width && top + y + r < p.height) finish(p, sums[r], firstPlane + own, left + x, top + y + r);
        }
    }
};

#define PLAIN_CONV(name, size) \
    KERNEL(256, 2) void name(ConvParams p, Schedule) { PlainConv<size>::run(p); }
