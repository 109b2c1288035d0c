/* A stack machine computes ten factorial, and never needs some of its instructions. */
#include <stdio.h>

#include "checksum.h"

enum operation { push, add, multiply, divide, copy, swap, over, jump_if, halt };

static int run(const int *code) {
    int stack[16] = {0}, top = 0, held;
    for (int at = 0;; at++) {
        if (top > 14) return -1;
        mix((unsigned)at);
        switch (code[at]) {
        case push: stack[top++] = code[++at]; break;
        case add: top--; stack[top - 1] += stack[top]; break;
        case multiply: top--; stack[top - 1] *= stack[top]; break;
        case divide:
            if (stack[--top] == 0) return -2;
            stack[top - 1] /= stack[top];
            break;
        case copy: stack[top] = stack[top - 1]; top++; break;
        case swap: held = stack[top - 1]; stack[top - 1] = stack[top - 2]; stack[top - 2] = held; break;
        case over: stack[top] = stack[top - 2]; top++; break;
        case jump_if: at = stack[--top] ? code[at + 1] - 1 : at + 1; break;
        case halt: return stack[0];
        default: printf("no instruction %d\n", code[at]); return -3;
        }
    }
}

int main(void) {
    static const int factorial[] = {push, 1, push, 10, swap, over, multiply, swap, push, -1, add, copy, jump_if, 4, halt};
    int result = run(factorial);
    printf("%d %x\n", result, checksum);
    return 0;
}
