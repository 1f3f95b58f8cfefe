"""Read marks until the input ends, skip what is not a number, and print their mean with two decimals."""

marks = []
while True:
    try:
        marks.append(float(input("Mark? ")))
    except ValueError:
        continue
    except EOFError:
        break
print(f"Mean {sum(marks) / len(marks):.2f}")
