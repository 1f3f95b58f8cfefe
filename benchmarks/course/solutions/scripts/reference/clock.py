"""Ask for a time such as 17:05 until one is valid, and print it as in 5:05 PM."""

while True:
    try:
        hours, minutes = map(int, input("Time? ").split(":"))
    except ValueError:
        continue
    if 0 <= hours < 24 and 0 <= minutes < 60:
        break
print(f"{hours % 12 or 12}:{minutes:02} {'AM' if hours < 12 else 'PM'}")
