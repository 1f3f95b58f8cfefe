questions:
- name: q4
  title: Question 4. Why seed?
  points: 2
  question: '**Question 4.** Why seed?'
  model_answer: To repeat a run.
  rubric:
  - text: A full answer
    points: 2
