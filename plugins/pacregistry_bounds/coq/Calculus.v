(** A tactic that differentiates a formula, and inequalities from the sign of a derivative. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity.

Lemma derivative_is f u slope slope' :
  derivable_pt_lim f u slope -> slope = slope' -> derivable_pt_lim f u slope'.
Proof. intros ? <-. assumption. Qed.

Ltac differentiate_term :=
  lazymatch goal with
  | |- derivable_pt_lim (fun _ => ?c) _ _ => apply (derivable_pt_lim_const c)
  | |- derivable_pt_lim (fun u => u) _ _ => apply derivable_pt_lim_id
  | |- derivable_pt_lim (fun u => @?f u + @?g u) _ _ => apply (derivable_pt_lim_plus f g); differentiate_term
  | |- derivable_pt_lim (fun u => @?f u - @?g u) _ _ => apply (derivable_pt_lim_minus f g); differentiate_term
  | |- derivable_pt_lim (fun u => @?f u * @?g u) _ _ => apply (derivable_pt_lim_mult f g); differentiate_term
  | |- derivable_pt_lim (fun u => - @?f u) _ _ => apply (derivable_pt_lim_opp f); differentiate_term
  | |- derivable_pt_lim (fun u => @?f u / @?g u) _ _ =>
      apply (derivable_pt_lim_div f g); [differentiate_term | differentiate_term |]
  | |- derivable_pt_lim (fun u => @?f u ^ ?k) _ _ =>
      apply (derivable_pt_lim_comp f (fun v => v ^ k)); [differentiate_term | apply derivable_pt_lim_pow]
  | |- derivable_pt_lim (fun u => exp (@?f u)) _ _ =>
      apply (derivable_pt_lim_comp f exp); [differentiate_term | apply derivable_pt_lim_exp]
  | |- derivable_pt_lim (fun u => ln (@?f u)) _ _ =>
      apply (derivable_pt_lim_comp f ln); [differentiate_term | apply derivable_pt_lim_ln]
  | |- derivable_pt_lim (fun u => sqrt (@?f u)) _ _ =>
      apply (derivable_pt_lim_comp f sqrt); [differentiate_term | apply derivable_pt_lim_sqrt]
  end.

(** Reduces [derivable_pt_lim (fun u => formula) u slope] to its side conditions and, last, an identity. *)
Ltac differentiate :=
  eapply derivative_is; [differentiate_term|]; cbv beta; unfold Rsqr; simpl pred; simpl INR.

(** By the mean value theorem. *)
Lemma le_by_derivative f slope a b : a <= b ->
  (forall u, a <= u <= b -> derivable_pt_lim f u (slope u)) -> (forall u, a < u < b -> 0 <= slope u) ->
  f a <= f b.
Proof.
  intros [less | ->] derivative sign; [|lra].
  destruct (MVT_cor2 f slope a b less derivative) as (u & difference & inside).
  specialize (sign u inside). nra.
Qed.

Lemma increment_le_increment f f' g g' a b : a <= b ->
  (forall u, a <= u <= b -> derivable_pt_lim f u (f' u)) ->
  (forall u, a <= u <= b -> derivable_pt_lim g u (g' u)) ->
  (forall u, a < u < b -> f' u <= g' u) -> f b - f a <= g b - g a.
Proof.
  intros ordered ? ? below. enough (g a - f a <= g b - f b) by lra.
  apply (le_by_derivative (fun u => g u - f u) (fun u => g' u - f' u) a b ordered).
  - intros. apply (derivable_pt_lim_minus g f); auto.
  - intros u inside. specialize (below u inside). lra.
Qed.
