"""A group's mark after the grades were pushed."""

from classroom import NEARLY

from grader.gradebook import groups


def test_a_comment_and_then_a_score_are_sent_to_the_members_alone(graded):
    graded.canvas.hand_in(5, {"ps1.py": NEARLY + "\n"})
    graded.pull()
    graded.grade()
    graded.push()
    for score, sent in ((None, "2 comments"), (2, "2 scores and 2 comments")):
        with graded.book() as book:
            (group,), revision = groups.all_groups(book)
            groups.save(book, group.id, "Divide by N.", score, by="Sam", revision=revision)
        assert sent in graded.push()
        assert "Divide by N." in graded.canvas.pages(5)[-1]
    assert [graded.canvas.scores()[user] for user in (1, 2, 5)] == [8, 6, 6]
